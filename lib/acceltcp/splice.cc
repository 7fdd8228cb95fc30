#include "lib/acceltcp/splice.hh"

#include "lib/acceltcp/translation.hh"
#include "lib/tcp/send_cut.hh"

namespace pawl::acceltcp {
namespace {

// Positions start here, so that one which lies behind the first is still positive.
constexpr uint64_t first_lap = uint64_t{1} << 32;
constexpr uint32_t max_span = uint32_t{UINT16_MAX} << TcpHeader::max_window_scale;
// A window of fewer units than this would too often round to zero.
constexpr uint32_t min_window_units = 4;
constexpr uint32_t probe_age_ms = 1000;

Seq number_at(uint64_t position) {
    return Seq(static_cast<uint32_t>(position));
}

// Nothing here cuts a segment, so all that `from` was allowed to send must fit `to`.
bool can_carry(const tcp::Config& config, const tcp::Connection& from, const tcp::Connection& to) {
    const uint16_t link = tcp::mss_for(config, from.flow());
    const uint16_t allowed = from.agreement().own_mss != 0 ? from.agreement().own_mss : link;
    return allowed <= std::min(to.agreement().peer_mss, link) &&
           to.sender().largest_window() >= min_window_units << from.agreement().scale_in_use();
}

}  // namespace

bool Splice::can_join(const tcp::Context& context, const tcp::Connection& one,
                      const tcp::Connection& other) {
    return one.flow().local.address.is_v4() == other.flow().local.address.is_v4() &&
           one.agreement().timestamps == other.agreement().timestamps &&
           one.agreement().sack == other.agreement().sack &&
           can_carry(context.config, one, other) && can_carry(context.config, other, one);
}

Splice::Splice(const tcp::Context& context, const tcp::Connection& client,
               const tcp::Connection& server)
    : timestamps_(client.agreement().timestamps), sack_(client.agreement().sack) {
    join(0, context.now, client, server);
    join(1, context.now, server, client);
}

void Splice::join(Side side, Time now, const tcp::Connection& own, const tcp::Connection& other) {
    const tcp::Receiver& receiver = own.receiver();
    const uint64_t start = first_lap + receiver.next().value();
    End& end = ends_[side];
    end.flow = own.flow();
    end.stream = {.sent = start,
                  .acked = start,
                  .span = std::max({receiver.window_end() - receiver.next(),
                                    other.sender().largest_window(), uint32_t{UINT16_MAX}}),
                  .sequence_shift = other.sender().next() - receiver.next(),
                  // The other peer's PAWS must see the clock go on from ours.
                  .time_shift = other.origin().timestamp(now) - own.recent_timestamp(),
                  .peer_scale = own.agreement().peer_scale,
                  .own_scale = own.agreement().scale_in_use()};
    end.start = start;
    if (receiver.finished()) {
        end.fin = receiver.next() - 1;
        --end.start;
    }
    end.timestamp = own.recent_timestamp();
    end.window = own.sender().window();
    end.mss = own.sender().mss();
}

uint64_t Splice::delivered(Side side) const {
    const End& end = ends_[side];
    return end.stream.acked - end.start - (is_finished(side) ? 1 : 0);
}

uint64_t Splice::position() const {
    return ends_[0].stream.sent + ends_[0].stream.acked + ends_[1].stream.sent +
           ends_[1].stream.acked;
}

bool Splice::is_finished(Side side) const {
    const End& end = ends_[side];
    return end.fin && number_at(end.stream.acked) == *end.fin + 1;
}

bool Splice::is_sound() const {
    return std::ranges::all_of(ends_, [](const End& end) {
        const pawl_stream& stream = end.stream;
        return std::max(stream.peer_scale, stream.own_scale) <= TcpHeader::max_window_scale &&
               stream.span <= max_span && end.start <= stream.acked &&
               end.mss >= tcp::min_mss - TcpHeader::timestamps_size;
    });
}

pawl_segment Splice::place(Side from, const TcpHeader& header, size_t length) const {
    return {header.sequence.value(),
            static_cast<uint32_t>(length + (header.has(TcpHeader::fin) ? 1 : 0)),
            (header.acknowledgment - ends_[1 - from].stream.sequence_shift).value(),
            uint32_t{header.window} << ends_[from].stream.peer_scale};
}

bool Splice::fits(Side from, const TcpHeader& header) const {
    const pawl_segment segment = place(from, header, 0);
    return header.has(TcpHeader::ack) &&
           pawl_fits(&ends_[from].stream, &ends_[1 - from].stream, &segment) != 0;
}

bool Splice::follow(Side from, const TcpHeader& header, size_t length, bool is_fresh) {
    End& end = ends_[from];
    const pawl_segment segment = place(from, header, length);
    if (in_doubt_ && is_fresh && header.has(TcpHeader::ack)) {
        end.claim = Claim{segment};
        settle_doubt();
    }
    const bool does_fit = fits(from, header);
    // A FIN may have waited for the log while later ACKs went by, so only its own number must fit.
    // It counts once the other peer has acknowledged it.
    const bool is_near = pawl_is_near(&end.stream, segment.sequence) != 0;
    const bool has_fin = header.has(TcpHeader::fin) && (is_near || in_doubt_);
    if (has_fin && !is_finished(from)) {
        end.fin = header.sequence + length;
    } else if (does_fit && end.fin && header.sequence > *end.fin + 1 && !is_finished(from)) {
        end.fin.reset();
    }
    if (!does_fit) return has_fin && is_near;
    pawl_follow(&end.stream, &ends_[1 - from].stream, &segment);
    end.window = segment.window;
    if (header.timestamps) end.timestamp = header.timestamps->value;
    return true;
}

void Splice::doubt() {
    in_doubt_ = true;
    for (End& end : ends_) end.claim.reset();
}

// The two peers' claims must agree, which nobody off the path can arrange.
void Splice::settle_doubt() {
    std::array<pawl_stream, 2> found{};
    for (const Side side : {0, 1}) {
        const std::optional<Claim>& own = ends_[side].claim;
        const std::optional<Claim>& other = ends_[1 - side].claim;
        if (!own || !other) return;
        pawl_stream& stream = found[side] = ends_[side].stream;
        if (pawl_is_near(&stream, other->acknowledgment) == 0) {
            stream.acked += Seq(other->acknowledgment) - number_at(stream.acked);
        }
        stream.span = std::max(stream.span, other->window);
        if (pawl_is_near(&stream, own->sequence) == 0) return;
    }
    for (const Side side : {0, 1}) ends_[side].stream = found[side];
    for (const Side side : {0, 1}) {
        const Claim claim = std::exchange(ends_[side].claim, std::nullopt).value_or(Claim());
        pawl_follow(&ends_[side].stream, &ends_[1 - side].stream, &claim);
        End& end = ends_[side];
        end.window = claim.window;
        if (end.fin && pawl_is_near(&end.stream, end.fin->value()) == 0) end.fin.reset();
    }
    in_doubt_ = false;
}

// RFC 5961 3.2. The peer challenges any other that is in its window, and draws an exact one.
bool Splice::is_exact(Side from, const TcpHeader& reset) const {
    const End& end = ends_[from];
    return reset.sequence == number_at(end.stream.sent) ||
           reset.sequence == number_at(end.stream.acked) ||
           (is_finished(from) && reset.sequence == end.fin);
}

TcpHeader Splice::translate(Side from, const TcpHeader& header) const {
    const End& to = ends_[1 - from];
    TcpHeader out = acceltcp::translate(header, ends_[from].stream, to.stream, to.flow);
    if (!timestamps_) out.timestamps.reset();
    if (!sack_) out.sack_count = 0;
    return out;
}

// The log does not say how a large frame was to be cut, so this decides anew.
void Splice::forward(tcp::Context& context, Side from, const TcpHeader& header,
                     Bytes payload) const {
    const End& to = ends_[1 - from];
    tcp::send_cut(context.sink, to.flow, translate(from, header), payload, to.mss,
                  context.config.segmentation_offload);
}

TcpHeader Splice::ack_for(Side to) const {
    const End& end = ends_[to];
    const End& other = ends_[1 - to];
    TcpHeader ack{end.flow.local.port, end.flow.remote.port,
                  number_at(other.stream.acked) + other.stream.sequence_shift,
                  number_at(end.stream.acked), TcpHeader::ack};
    ack.window = pawl_window_for(&end.stream, other.window);
    if (timestamps_) ack.timestamps = {other.timestamp + other.stream.time_shift, end.timestamp};
    return ack;
}

// Our timestamps are behind what the fast path has forwarded, and Linux ignores an empty segment
// that fails PAWS. So this one has a byte, which both its number and its timestamp make old.
void Splice::probe(tcp::Context& context, Side to) const {
    TcpHeader header = ack_for(to);
    header.sequence = header.sequence - 1;
    if (header.timestamps) header.timestamps->value = header.timestamps->value - probe_age_ms;
    const std::array<uint8_t, 1> old_byte{};
    context.sink.send(flow(to), header, timestamps_ ? Payload::of(old_byte, 1) : Payload());
}

// RFC 5927 4.1
std::optional<Seq> Splice::quoted(Side to, Seq sequence) const {
    const pawl_stream& stream = ends_[1 - to].stream;
    const Seq own = sequence - stream.sequence_shift;
    const bool in_flight = stream.sent > stream.acked &&
                           own.within(number_at(stream.acked), number_at(stream.sent - 1));
    return in_flight || in_doubt_ ? std::optional(own) : std::nullopt;
}

void Splice::lower_path_mtu(Side to, uint16_t mtu) {
    End& end = ends_[to];
    const size_t options = timestamps_ ? TcpHeader::timestamps_size : 0;
    end.mss = std::min<size_t>(end.mss, tcp::mss_on_path(mtu, end.flow) - options);
}

pawl_rule Splice::rule(const std::array<MacAddress, 2>& next_hops) const {
    pawl_rule rule{};
    rule.has_timestamps = timestamps_;
    for (const Side side : {0, 1}) {
        pawl_leg& leg = rule.legs[side];
        copy_bytes(flow(side).key(), leg.flow);
        copy_bytes(next_hops[side], leg.next_hop);
        leg.stream = ends_[side].stream;
    }
    return rule;
}

bool Splice::merge(const Report& report) {
    const bool first = report.streams[0].merge_into(ends_[0].stream);
    return report.streams[1].merge_into(ends_[1].stream) || first;
}

}  // namespace pawl::acceltcp
