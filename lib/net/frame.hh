#pragma once

#include "lib/base/slice.hh"
#include "lib/net/offload.hh"

namespace pawl {

// An Ethernet frame, up to 64 KiB where the device segments it.
struct Frame {
    Slice data;
    Offload offload = {};

    void fields(auto& archive) {
        archive(data, offload.checksum, offload.segmentation, offload.segment_size,
                offload.checksum_start, offload.checksum_offset);
    }
};

}  // namespace pawl
