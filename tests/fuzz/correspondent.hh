#pragma once

#include "lib/hatcp/shard.hh"
#include "tests/fuzz/harness.hh"

namespace pawl::fuzz {

// Plays the other end of a stack's connections. Numbers count from what the stack last said, so
// that zeros make the segment that it expects, and a small change makes a near miss.
class Correspondent {
  public:
    struct Segment {
        Flow flow;  // As the stack sees it.
        TcpHeader header;
        size_t size = 0;
    };
    // What segment() reads. The flags are those that differ from a plain ACK.
    struct Recipe {
        enum Option : uint8_t { mss = 1, scale = 2, sack_permitted = 4, timestamps = 8, sack = 16 };

        std::string text() const;

        uint8_t peer = 0;
        uint8_t flags = 0;
        uint8_t size = 0;  // In eights of bytes.
        int8_t ahead = 0;  // Of the sequence number, in hundreds.
        int8_t acks = 0;   // Likewise.
        uint8_t options = 0;
    };

    void add(const Flow& flow) { peer_of(flow); }
    void hear(const Flow& flow, const TcpHeader& header, size_t size);
    // There must be a flow.
    Segment segment(Input& step);

  private:
    struct Peer {
        Flow flow;
        Seq next{UINT32_MAX - 500};
        Seq heard{};
        Seq clock{1000};
        Seq echo{};
    };

    Peer& peer_of(const Flow& flow);

    std::vector<Peer> peers_;
};

// A shard, and a Correspondent for its connections. One step is one entry.
class ShardDriver {
  public:
    enum class Step : uint8_t { segment, wait, error, takeover, count };

    explicit ShardDriver(std::unique_ptr<hatcp::Shard> first) : shard(std::move(first)) {}

    hatcp::Entry entry_for(Input& step);
    void apply(const hatcp::Entry& entry);

    std::unique_ptr<hatcp::Shard> shard;
    Correspondent peers;

  private:
    std::vector<Slice> answers_;  // To ARP and ND.
};

// From a millisecond to a quarter of an hour.
inline Duration pause_from(Input& step) {
    const Duration unit = step.pick<Duration>({1ms, 20ms, 250ms, 4s});
    return unit * (1 + step.byte());
}

}  // namespace pawl::fuzz
