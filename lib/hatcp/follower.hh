#pragma once

#include "lib/channel/log_receiver.hh"
#include "lib/hatcp/group.hh"

namespace pawl::hatcp {

// The role that reads one stream of the log: it loads the snapshot, then executes the entries and
// discards their output. With stream zero it is an empty node that waits.
class Follower {
  public:
    Follower(Group& group, uint32_t stream, uint64_t epoch)
        : group_(group), stream_(stream), epoch_(epoch), log_(stream) {}

    void on_log(const channel::Envelope& envelope, Bytes body);
    // Acknowledges what has arrived, and then executes it.
    void poll(Time now);

    uint32_t stream() const { return stream_; }
    uint64_t epoch() const { return epoch_; }
    bool has_read(uint32_t stream) const { return stream == stream_ && log_.started(); }
    bool in_sync() const { return in_sync_; }
    void describe(Status& status) const;

    // Null until the snapshot has loaded.
    const Shard* shard() const { return shard_.get(); }
    std::unique_ptr<Shard> take_shard() { return std::move(shard_); }
    Duration clock_offset() const { return clock_offset_; }

  private:
    void execute(channel::Record& record, Time now);
    void abandon(std::string_view why);

    Group& group_;
    uint32_t stream_;
    uint64_t epoch_;
    channel::LogReceiver log_;
    std::vector<uint8_t> snapshot_;
    std::unique_ptr<Shard> shard_;
    Duration clock_offset_{};
    bool in_sync_ = false;
    bool abandoned_ = false;
};

}  // namespace pawl::hatcp
