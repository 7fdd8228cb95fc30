#pragma once

#include <click/config.h>

#include <click/packet.hh>

#include "lib/net/ip_view.hh"

CLICK_DECLS

// From the network header annotation to the packet's end. Empty if there is no such annotation.
inline pawl::Bytes ip_bytes(const Packet* packet) {
    if (!packet->has_network_header() || packet->network_header() < packet->data() ||
        packet->network_header() > packet->end_data()) {
        return {};
    }
    return {packet->network_header(), packet->end_data()};
}

// Sets the network and transport header annotations, if an IP header fits at `offset`.
inline void mark_ip_header(Packet* packet, size_t offset) {
    if (offset >= packet->length()) return;
    const unsigned char* start = packet->data() + offset;
    const size_t size = *start >> 4 == 6 ? 40 : (*start & 0xf) * 4;
    if (size >= 20 && offset + size <= packet->length()) packet->set_network_header(start, size);
}

// Does so for an Ethernet frame as it comes from a device, and leaves other packets alone.
inline void mark_ip_header_of_frame(Packet* packet) {
    if (packet->has_network_header()) return;
    if (packet->has_mac_header() && packet->mac_header() != packet->data()) return;
    if (const auto offset = pawl::ip_offset_in_frame({packet->data(), packet->length()})) {
        mark_ip_header(packet, *offset);
    }
}

CLICK_ENDDECLS
