#pragma once

#include <optional>

#include "lib/ftc/stamps.hh"
#include "lib/net/wire.hh"

namespace pawl::ftc {

// What travels with a packet from one middlebox to the next.
struct Ticket {
    static constexpr uint16_t not_ip = UINT16_MAX;

    Direction direction = Direction::forward;
    uint16_t lane = 0;  // The flow's hash at the edge, by which nodes choose a thread.
    uint16_t ip_offset = not_ip;
    Stamps needs{};  // All that it read or wrote, and all that this depends on.
};

// A frame between two nodes: headers, any packet, and a trailer. docs/formats.md has the bytes.
struct RingFrame {
    static constexpr uint8_t current_version = 1;
    static constexpr size_t header_size = EthernetHeader::size + 10;
    // What a ring link's MTU must have beyond the edges'.
    static constexpr size_t mtu_margin = 128;
    // What a packet may have beyond the edges' MTU: an Ethernet header with two VLAN tags.
    static constexpr size_t link_headers = EthernetHeader::size + 8;

    enum class Kind : uint8_t {
        forward,      // Carries a packet.
        reply,        // Likewise.
        propagating,  // Only a trailer.
        superseded,   // Tells a node that the chain has left its epoch behind.
    };

    // The trailer's size without its items.
    static constexpr size_t bare_trailer_size(Kind kind, size_t groups) {
        return sizeof(Epoch) + (kind <= Kind::reply ? Stamps::wire_size(groups) : 0) + tag_size;
    }
    static Kind kind_of(Direction direction) { return Kind{static_cast<uint8_t>(direction)}; }

    // By its Ethernet header alone.
    static bool is_for(const MacAddress& node, Bytes frame);
    // Nothing if it is damaged, or was made with another key or version.
    static std::optional<RingFrame> parse(Bytes frame, uint64_t seed);
    // Writes all but the packet and the items, which must be in place in `frame` already.
    void seal(MutableBytes frame, const Stamps& needs, size_t groups, uint64_t seed) const;
    // Where the items go, in a frame of this kind and packet size.
    MutableBytes items_in(MutableBytes frame, size_t groups) const;

    bool has_packet() const { return kind <= Kind::reply; }

    MacAddress destination{};
    MacAddress source{};
    Kind kind = Kind::propagating;
    uint16_t lane = 0;
    uint16_t ip_offset = Ticket::not_ip;
    uint16_t packet_size = 0;
    Epoch epoch = 0;
    Bytes body{};  // From parse(): what a packet needs, and then the items.

  private:
    static constexpr size_t tag_size = 8;
};

static_assert(RingFrame::header_size - EthernetHeader::size + RingFrame::link_headers +
                  RingFrame::bare_trailer_size(RingFrame::Kind::forward, max_middleboxes) <=
              RingFrame::mtu_margin);

// Whether an Ethernet frame claims to be one, under any VLAN tags.
bool looks_like_ring_frame(Bytes frame);

// The same for both directions of an IP packet's flow. Zero if it is malformed.
uint16_t lane_of_packet(Bytes ip);
// That of the IP packet in an Ethernet frame, or the one that a ring frame claims. Otherwise zero.
uint16_t lane_of_frame(Bytes frame);

}  // namespace pawl::ftc
