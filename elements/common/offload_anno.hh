#pragma once

#include <click/config.h>

#include <click/packet.hh>
#include <cstring>

#include "lib/net/offload.hh"

// A packet's offload state fills annotation bytes 40-47, which Click otherwise lends only to its
// cycle counters and IPsec. Cleared annotations mean a plain frame.
inline constexpr size_t offload_anno_offset = 40;
static_assert(offload_anno_offset + sizeof(pawl::Offload) <= Packet::anno_size);

inline pawl::Offload offload_anno(const Packet* packet) {
    pawl::Offload offload;
    std::memcpy(&offload, packet->anno_u8() + offload_anno_offset, sizeof offload);
    return offload;
}

inline void set_offload_anno(Packet* packet, const pawl::Offload& offload) {
    std::memcpy(packet->anno_u8() + offload_anno_offset, &offload, sizeof offload);
}
