#pragma once

#include "lib/hatcp/group.hh"

namespace pawl::hatcp {

// The role that writes the log. It executes each entry at once, and holds the output until the
// replica has acknowledged the entry.
class Primary {
  public:
    // The shard's clock runs `clock_offset` ahead of this node's.
    Primary(Group& group, std::unique_ptr<Shard> shard, Duration clock_offset, uint64_t epoch);

    // These gather the next entry, which poll() executes.
    void add_frame(Slice frame, bool is_segment, Time now);
    void add_command(Command command) { pending_.commands.push_back(std::move(command)); }
    void add_takeover() { pending_.takeover = true; }

    // `may_join` is whether the peer could follow our log, if it has nothing else to do.
    void on_status(const Status& peer, bool may_join, Time now);
    void on_peer_restart(Time now) { drop_replica("it has restarted", now); }
    void on_ack(const channel::Envelope& envelope, Bytes body, Time now);

    void poll(Time now);
    Time next_deadline() const;

    void describe(Status& status) const;
    bool is_protected() const { return phase_ == Phase::in_sync; }
    const Shard& shard() const { return *shard_; }

  private:
    // Where the replica stands. Output is held from `protecting` on.
    enum class Phase : uint8_t {
        absent,
        offered,     // It has yet to say that it reads our stream.
        loading,     // It has yet to load the snapshot and catch up.
        protecting,  // It has yet to acknowledge the `protect` record.
        in_sync,
        demoting,  // It is alive but does not acknowledge, and must confirm that it is out.
    };
    struct Held {
        uint64_t position;
        Frame frame;
    };

    bool holding() const { return phase_ >= Phase::protecting; }
    bool has_input() const;
    Time tick_at() const;
    Time give_up_at() const;
    void enter(Phase phase, Time now);
    void execute(Time now);
    void start_stream(Time now);
    void watch_replica(Time now);
    void drop_replica(std::string_view why, Time now);
    void release(uint64_t position);

    Group& group_;
    std::unique_ptr<Shard> shard_;
    Duration clock_offset_;
    uint64_t epoch_;
    bool settled_ = false;
    uint64_t served_ = 0;
    Entry pending_;
    std::vector<Frame> output_;
    Time last_entry_{};

    Phase phase_ = Phase::absent;
    Time phase_since_{};
    Time next_offer_{};
    uint32_t stream_ = 0;
    std::optional<channel::LogSender> log_;
    size_t snapshot_size_ = 0;
    uint64_t protect_position_ = 0;

    Fifo<Held> held_;
    size_t held_bytes_ = 0;
};

}  // namespace pawl::hatcp
