#pragma once

#include "lib/net/interface.hh"

namespace pawl::tcp {

// Sends a segment of any size, as packets that carry `mss` bytes beside their timestamps.
void send_cut(SegmentSink& sink, const Flow& flow, TcpHeader header, Bytes payload, uint16_t mss,
              bool segmentation_offload);

}  // namespace pawl::tcp
