#pragma once

#include <cstdint>
#include <span>

#include "lib/net/offload.hh"

namespace pawl {

// Linux's struct virtio_net_hdr, which precedes each frame on a socket with PACKET_VNET_HDR.
// (The kernel's own header is not valid C++.) Fields are in host order.
struct VnetHeader {
    static VnetHeader describe(std::span<const uint8_t> frame, const Offload& offload);
    Offload offload() const;

    uint8_t flags;
    uint8_t gso_type;
    uint16_t header_length;
    uint16_t gso_size;
    uint16_t checksum_start;
    uint16_t checksum_offset;
};
static_assert(sizeof(VnetHeader) == 10);

}  // namespace pawl
