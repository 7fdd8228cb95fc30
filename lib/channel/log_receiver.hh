#pragma once

#include <map>

#include "lib/channel/log.hh"
#include "lib/channel/peer.hh"

namespace pawl::channel {

// Puts a log's datagrams back in order, and its records back together.
class LogReceiver {
  public:
    explicit LogReceiver(uint32_t stream) : stream_(stream) { expect(head_, 4); }

    // Throws DecodeError if the stream does not hold records.
    void receive(uint64_t sequence, Bytes body);
    bool started() const { return next_ != 0; }
    // Sends an ack if anything has arrived since the last one.
    void acknowledge(Peer& peer, Wire& wire);
    // The records completed since the last call.
    std::vector<Record> take_records() { return std::exchange(complete_, {}); }

  private:
    enum class Stage : uint8_t { size, head, bulk };

    void consume(Bytes body);
    void next_part();
    void read_head();
    void expect(Slice& part, size_t size);

    uint32_t stream_;
    uint64_t next_ = 0;
    std::map<uint64_t, Slice> early_;
    bool ack_due_ = false;

    Stage stage_ = Stage::size;
    MutableBytes room_;  // What is still missing of the part in progress.
    Slice head_;
    std::vector<uint32_t> sizes_;
    Record record_;
    std::vector<Record> complete_;
};

}  // namespace pawl::channel
