#include "lib/tcp/send_cut.hh"

#include "lib/tcp/config.hh"

namespace pawl::tcp {

void send_cut(SegmentSink& sink, const Flow& flow, TcpHeader header, Bytes payload, uint16_t mss,
              bool segmentation_offload) {
    const uint8_t flags = header.flags;
    const uint16_t unit = mss - (header.sack_count == 0 ? 0 : 4 + 8 * header.sack_count);
    const size_t most = segmentation_offload ? max_burst / unit * unit : unit;
    for (; payload.size() > most; payload = payload.subspan(most)) {
        header.flags = flags & ~(TcpHeader::fin | TcpHeader::psh);
        sink.send(flow, header, Payload::of(payload.first(most), unit));
        header.sequence += most;
    }
    header.flags = flags;
    sink.send(flow, header, Payload::of(payload, unit));
}

}  // namespace pawl::tcp
