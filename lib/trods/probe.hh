#pragma once

#include "lib/net/interface.hh"

namespace pawl::trods {

// Makes a client say at once where it stands. It must have acknowledged `acked`.
inline void send_probe(SegmentSink& wire, const Flow& flow, Seq acked, Seq acknowledgment,
                       std::optional<TcpHeader::Timestamps> timestamps) {
    // An empty segment with a stale timestamp would be dropped in silence.
    constexpr std::array<uint8_t, 1> old_byte{};
    TcpHeader header{flow.local.port, flow.remote.port, acked - 1,
                     acknowledgment,  TcpHeader::ack,   UINT16_MAX};
    header.timestamps = timestamps;
    wire.send(flow, header, Payload::of(old_byte, old_byte.size()));
}

}  // namespace pawl::trods
