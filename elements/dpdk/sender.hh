#pragma once

#include <click/config.h>

#include <rte_ethdev.h>

#include <array>

#include "elements/common/dpdk_port.hh"
#include "lib/net/ip_view.hh"
#include "lib/net/offload.hh"

namespace pawl::dpdk {

// Where the TCP or UDP header of a whole packet lies in its frame.
struct Transport {
    static std::optional<Transport> of(Bytes frame);
    uint16_t checksum_offset() const { return is_tcp ? 16 : 6; }

    uint16_t ip_start;
    uint16_t start;
    bool is_v4;
    bool is_tcp;
};

struct SendTarget {
    static constexpr uint64_t segmentation_offloads =
        RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_MULTI_SEGS;

    bool can_segment() const { return (~offloads & segmentation_offloads) == 0; }

    uint16_t port = 0;
    rte_mempool* pool = nullptr;
    uint64_t offloads = 0;
    bool reads_annotations = false;
    size_t shortest_frame = 0;
    size_t longest_frame = 0;
    size_t longest_segment = 0;  // That the device can cut.
    size_t most_pieces = 0;
};

// Sends one list of packets on a queue, and does the offloaded work that the device cannot.
class Sender {
  public:
    Sender(const SendTarget& target, uint16_t queue, unsigned patience_us)
        : target_(target), queue_(queue), patience_us_(patience_us) {}

    DpdkPort::Moved send(PacketList& packets);

  private:
    static constexpr size_t max_pending = 64;

    // What to count once a buffer has gone. A frame that was cut up counts with its last piece.
    struct Credit {
        uint32_t bytes = 0;
        bool is_segmented = false;
    };

    Packet* add_returning_buffers(Packet* packet);
    void add_whole(Packet* packet, const Offload& offload);
    bool add_for_device_to_cut(Bytes frame, const Offload& offload);
    void add_segments(Bytes frame, const Offload& offload);
    bool finish_checksum_of(rte_mbuf* buffer, const Offload& offload) const;
    void add(rte_mbuf* buffer, Credit credit);
    void flush();
    void drop(int error);

    const SendTarget& target_;
    uint16_t queue_;
    unsigned patience_us_;
    std::array<rte_mbuf*, max_pending> pending_;
    std::array<uint32_t, max_pending> bytes_;
    uint64_t segmented_ = 0;  // A bit for each pending buffer.
    size_t count_ = 0;
    DpdkPort::Moved moved_;
};

}  // namespace pawl::dpdk
