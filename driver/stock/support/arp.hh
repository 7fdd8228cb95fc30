#pragma once

#include <net/if_arp.h>

#include <optional>

#include "driver/stock/support/headers.hh"

namespace pawl::stock {

// An ARP message for IPv4 over Ethernet (RFC 826).
struct Arp {
    static constexpr size_t frame_size = 42;

    // Empty if the frame is anything else.
    static std::optional<Arp> parse(Bytes frame);
    // Null if memory has run out. The frame takes its VLAN annotation from `cause`.
    Packet* to_frame(const EtherAddress& destination, const Packet* cause) const;

    uint16_t operation = 0;
    EtherAddress sender_ether;
    IPAddress sender_ip;
    EtherAddress target_ether;
    IPAddress target_ip;
};

}  // namespace pawl::stock
