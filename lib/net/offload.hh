#pragma once

#include <cstdint>

namespace pawl {

// Work on a frame that a device has done already, or has yet to do.
struct Offload {
    enum class Checksum : uint8_t {
        unverified,  // The transport checksum is filled in, and nobody has checked it.
        verified,    // The device has checked it.
        partial,     // The field holds the pseudo-header's sum, and the device finishes it.
    };
    enum class Segmentation : uint8_t { none, tcp4, tcp6, udp };

    Checksum checksum = Checksum::unverified;
    Segmentation segmentation = Segmentation::none;
    uint16_t segment_size = 0;     // Payload bytes in each packet on the wire.
    uint16_t checksum_start = 0;   // The transport header, counted from the start of the frame.
    uint16_t checksum_offset = 0;  // The checksum field, counted from checksum_start.
};

}  // namespace pawl
