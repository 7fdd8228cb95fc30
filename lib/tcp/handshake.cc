#include "lib/tcp/handshake.hh"

namespace pawl::tcp {

Agreement Agreement::with(const Flow& flow, const TcpHeader& syn, const Config& config) {
    Agreement agreed = offer(config).answered_by(flow, syn);
    agreed.own_mss = mss_for(config, flow);
    return agreed;
}

Agreement Agreement::offer_alike(const Config& config, const Flow& flow) const {
    Agreement alike = offer(config);
    alike.sack &= sack;
    alike.timestamps &= timestamps;
    alike.own_mss = std::min(peer_mss, mss_for(config, flow));
    return alike;
}

Agreement Agreement::answered_by(const Flow& flow, const TcpHeader& syn) const {
    // RFC 9293 3.7.1
    const uint16_t assumed =
        flow.local.address.is_v4() ? default_mss : mss_in(Ipv6Header::min_mtu, flow);
    return {.peer_mss = std::max(syn.mss.value_or(assumed), min_mss),
            .scaling = syn.window_scale.has_value(),
            .peer_scale = syn.window_scale.value_or(0),
            .sack = sack && syn.sack_permitted,
            .timestamps = timestamps && syn.timestamps,
            .own_scale = own_scale,
            .own_mss = own_mss};
}

Agreement Agreement::offer(const Config& config) {
    return {.scaling = true,
            .sack = config.sack,
            .timestamps = config.timestamps,
            .own_scale = window_scale(config)};
}

Origin Origin::keyed(const Secret& secret, const Flow& flow, Time now) {
    const auto key = flow.key();
    const Bytes hosts = Bytes(key).first(32);
    const auto clock = static_cast<uint64_t>((now - Time()) / 4us);
    return {Seq() + secret.hash(Secret::Use::sequence, key) + clock,
            static_cast<uint32_t>(secret.hash(Secret::Use::timestamp, hosts))};
}

uint16_t mss_in(uint16_t mtu, const Flow& flow) {
    return mtu - IpHeader::size_for(flow.local.address) - TcpHeader::min_size;
}

uint16_t mss_for(const Config& config, const Flow& flow) {
    return mss_in(config.mss + Ipv4Header::size + TcpHeader::min_size, flow);
}

uint16_t mss_on_path(uint16_t mtu, const Flow& flow) {
    constexpr uint16_t min_ipv4_mtu = 576;
    return mss_in(std::max(mtu, flow.local.address.is_v4() ? min_ipv4_mtu : Ipv6Header::min_mtu),
                  flow);
}

uint8_t window_scale(const Config& config) {
    uint8_t scale = 0;
    // With a coarser unit, a starved buffer's window could round to zero and stay there.
    while (config.receive_buffer >> scale > UINT16_MAX && 1U << scale < starved_buffer / 2) {
        ++scale;
    }
    return scale;
}

uint16_t syn_window(const Config& config) {
    return static_cast<uint16_t>(std::min<uint32_t>(config.receive_buffer, UINT16_MAX));
}

TcpHeader make_syn(const Config& config, const Flow& flow, Seq sequence, const Agreement& agreement,
                   TcpHeader::Timestamps timestamps) {
    TcpHeader syn{.source_port = flow.local.port,
                  .destination_port = flow.remote.port,
                  .sequence = sequence,
                  .flags = TcpHeader::syn,
                  .window = syn_window(config),
                  .mss = agreement.own_mss != 0 ? agreement.own_mss : mss_for(config, flow),
                  .sack_permitted = agreement.sack};
    if (agreement.scaling) syn.window_scale = agreement.own_scale;
    if (agreement.timestamps) syn.timestamps = timestamps;
    return syn;
}

bool starts_anew(const Config& config, const TcpHeader& syn, const Agreement& old, Seq next,
                 Seq recent_timestamp) {
    if (old.timestamps && syn.timestamps && syn.timestamps->value != recent_timestamp) {
        return syn.timestamps->value > recent_timestamp;
    }
    // If we use no timestamps, the old connection's own SYN offered them in vain too.
    return syn.sequence >= next || (config.timestamps && syn.timestamps && !old.timestamps);
}

void send_reset_for(Context& context, const Flow& flow, const TcpHeader& header, size_t payload) {
    if (header.has(TcpHeader::rst)) return;
    TcpHeader reset{.source_port = flow.local.port,
                    .destination_port = flow.remote.port,
                    .flags = TcpHeader::rst};
    if (header.has(TcpHeader::ack)) {
        reset.sequence = header.acknowledgment;
    } else {
        reset.flags |= TcpHeader::ack;
        reset.acknowledgment = header.sequence + payload + (header.has(TcpHeader::syn) ? 1 : 0) +
                               (header.has(TcpHeader::fin) ? 1 : 0);
    }
    ++context.counters.resets_sent;
    context.sink.send(flow, reset, {});
}

}  // namespace pawl::tcp
