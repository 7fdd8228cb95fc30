#include "lib/acceltcp/translation.hh"

namespace pawl::acceltcp {

TcpHeader translate(const TcpHeader& header, const pawl_stream& from, const pawl_stream& to,
                    const Flow& flow) {
    const uint32_t shift = to.sequence_shift;
    TcpHeader out{flow.local.port, flow.remote.port, header.sequence + from.sequence_shift};
    out.flags = header.flags;
    out.window = pawl_window_for(&to, uint32_t{header.window} << from.peer_scale);
    if (header.has(TcpHeader::ack)) out.acknowledgment = header.acknowledgment - shift;
    if (header.timestamps) {
        out.timestamps = {header.timestamps->value + from.time_shift,
                          header.timestamps->echo - to.time_shift};
    }
    for (const SeqRange block : header.sacks()) {
        out.add_sack({block.start - shift, block.end - shift});
    }
    return out;
}

}  // namespace pawl::acceltcp
