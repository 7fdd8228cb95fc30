#include <bit>

#include "lib/fttcp/connection.hh"
#include "lib/tcp/handshake.hh"
#include "lib/tcp/send_cut.hh"

// A live connection's dealings with the client.

namespace pawl::fttcp {
namespace {

using Kind = Output::Kind;

// How far out a segment or its ACK may be, and still be taken for this connection's.
constexpr int64_t max_distance = 16 << 20;
constexpr uint64_t initial_window = 10;  // RFC 6928
constexpr size_t resend_size = 32 << 10;

}  // namespace

void Connection::receive(Context& context, const TcpHeader& header, Slice payload, bool snooped) {
    if (header.has(TcpHeader::rst)) return receive_reset(context, header.sequence);
    if (header.has(TcpHeader::syn)) {
        if (!is_logged_) return spoof(context);
        if (!standing_.established && kernel_ == Kernel::open) return send_syn(context);
        // A repeated SYN-ACK, or else a challenge (RFC 5961 4).
        return hold(context, {Kind::ack});
    }
    if (!is_logged_ || !header.has(TcpHeader::ack)) return;
    if (standing_.reset) {
        TcpHeader reset{.sequence = header.acknowledgment, .flags = TcpHeader::rst};
        return hold(context, {.kind = Kind::segment, .header = reset});
    }

    const bool is_empty = payload.empty() && !header.has(TcpHeader::fin);
    if (is_old_duplicate(context, header)) {
        // An ACK that was merely overtaken must not draw a duplicate one.
        if (!is_empty) hold(context, {Kind::ack});
        return;
    }
    const auto received = static_cast<int64_t>(standing_.received);
    const int64_t position = position_of(header.sequence, handshake_.client_sequence(0), received);
    // The last primary may have offered a wider window than it logged.
    if (position < received - max_distance ||
        position > static_cast<int64_t>(edge()) + max_distance) {
        return hold(context, {Kind::ack});
    }
    const auto before = std::tuple(standing_.acked, standing_.window, standing_.established);
    if (!take_acknowledgment(context, header, snooped)) return;
    if (header.timestamps && position <= received) {  // RFC 7323 4.3
        standing_.client_time = header.timestamps->value;
        paws_until_ = context.now + paws_lifetime;
    }
    const bool is_probe = is_empty && position < static_cast<int64_t>(announced_);
    const bool is_in_order =
        is_empty || take_payload(context, position, std::move(payload), header.has(TcpHeader::fin));
    if (is_probe || !is_in_order) hold(context, {Kind::ack});

    // The kernel counts repeated ACKs, so it gets only those that the client meant as such.
    const bool has_changed =
        before != std::tuple(standing_.acked, standing_.window, standing_.established);
    tell_kernel(context, (is_empty && !is_probe) || has_changed, snooped ? nullptr : &header);
    resend(context);
    // The kernel's news that its window has opened may have been lost.
    const bool is_closed = (edge() - std::min(edge(), announced_)) >> handshake_.server_scale == 0;
    if (is_closed && (is_probe || !is_in_order)) probe_kernel(context);
}

// PAWS (RFC 7323 5.3), which the kernel cannot apply: it never sees the client's timestamps.
bool Connection::is_old_duplicate(const Context& context, const TcpHeader& header) const {
    return handshake_.clock && header.timestamps && context.now < paws_until_ &&
           header.timestamps->value < standing_.client_time;
}

// RFC 5961 3.2, where the client may answer an ACK that lags behind what it has sent.
void Connection::receive_reset(Context& context, Seq sequence) {
    // As in TIME_WAIT (RFC 1337). A kernel that is behind may still lack some of the instream.
    if (standing_.is_finished()) return;
    const Seq announced = handshake_.client_sequence(announced_);
    if (sequence == announced || sequence == handshake_.client_sequence(standing_.received)) {
        standing_.reset = true;
        has_news_ = is_logged_;
        withdraw(context);
    } else if (is_logged_ && sequence.within(announced, handshake_.client_sequence(edge()))) {
        hold(context, {Kind::ack});
    }
}

// Returns whether the segment is acceptable.
bool Connection::take_acknowledgment(Context& context, const TcpHeader& header, bool snooped) {
    const auto known = static_cast<int64_t>(standing_.acked);
    const int64_t acked = position_of(header.acknowledgment, handshake_.server_sequence(0), known);
    const bool is_ahead = acked > static_cast<int64_t>(standing_.sent);
    if (is_ahead && awaits_answer_) {
        // The last primary went on without this node.
        ++context.counters.beyond_log;
        released_ = acked;
        withdraw(context);
        reset_client(context);
        return false;
    }
    if (is_ahead || acked < std::max<int64_t>(known - max_distance, 0)) {
        hold(context, {Kind::ack});
        return false;
    }
    awaits_answer_ &= snooped;
    has_news_ = true;
    standing_.established = true;
    if (acked < known) return true;
    if (resent_ < resend_end_) resend_window_ += acked - known;
    if (acked > known) stalls_ = 0;
    standing_.acked = acked;
    standing_.window = uint32_t{header.window} << handshake_.client_scale.value_or(0);
    released_ = std::max(released_, standing_.acked);
    replayed_.forget_before(standing_.acked);
    return true;
}

// Returns whether it was just what came next, so that the client needs no ACK at once.
bool Connection::take_payload(Context& context, int64_t position, Slice payload, bool fin) {
    if (standing_.client_fin || position + static_cast<int64_t>(payload.size()) < 0) return false;
    if (position < 0) payload.drop_front(-std::exchange(position, 0));
    const uint64_t start = position;
    const uint64_t before = standing_.received;
    const bool was_expected = start == before && !reassembly_.has_gap();
    const uint64_t room = edge() - std::min(edge(), start);
    const bool fits = start + payload.size() <= edge() + (payload.empty() ? 1 : 0);
    if (!fits) payload.truncate(room);
    if (fin && fits) fin_at_ = start + payload.size();

    const size_t first_new = new_payload_.size();
    reassembly_.add(start, std::move(payload), before, new_payload_);
    for (const Slice& part : std::span(new_payload_).subspan(first_new)) {
        standing_.received += part.size();
        courier_.append(part);
    }
    if (fin_at_ == standing_.received) {
        ++standing_.received;
        standing_.client_fin = true;
        courier_.finish();
    }
    if (standing_.received > before) hold(context, {Kind::stable, {}, standing_.received});
    return was_expected && fits;
}

// What the kernel sent while it was a backup's went nowhere. This repeats it in a slow start.
void Connection::resend(Context& context) {
    resent_ = std::max(resent_, standing_.acked);
    const uint64_t limit =
        std::min(standing_.acked + std::min<uint64_t>(resend_window_, standing_.window),
                 replayed_.verified());
    const uint64_t data_end = std::min(resend_end_, replayed_.end());
    while (resent_ < resend_end_) {
        const uint64_t size =
            std::min<uint64_t>(std::max(std::min(data_end, limit), resent_) - resent_, resend_size);
        const bool fin = resent_ + size == data_end && data_end < resend_end_;
        if (size == 0 && !fin) return;
        TcpHeader header{.sequence = handshake_.server_sequence(resent_),
                         .flags = TcpHeader::ack | TcpHeader::psh};
        if (fin) header.flags |= TcpHeader::fin;
        hold(context, {Kind::segment, {}, 0, header, replayed_.copy(resent_, size)});
        resent_ += size + fin;
    }
}

// It backs off as a retransmission timer does.
void Connection::repeat_withheld(Context& context) {
    constexpr uint32_t most_stalls = 512;
    ++stalls_;
    if (stalls_ == 1 || !(std::has_single_bit(stalls_) || stalls_ % most_stalls == 0)) return;
    probe_client(context);
    resent_ = standing_.acked;
    resend_window_ = first_window();
    resend(context);
}

// An old number, which the client must answer with where it stands.
void Connection::probe_client(Context& context) {
    TcpHeader probe{.sequence = handshake_.server_sequence(standing_.acked) - 1,
                    .flags = TcpHeader::ack};
    hold(context, {.kind = Kind::segment, .header = probe});
}

uint64_t Connection::first_window() const {
    return initial_window * std::max(handshake_.client_mss, tcp::min_mss);
}

void Connection::reset_client(Context& context) {
    standing_.reset = true;
    has_news_ = is_logged_;
    TcpHeader reset{.sequence = handshake_.server_sequence(released_),
                    .flags = TcpHeader::rst | TcpHeader::ack};
    hold(context, {.kind = Kind::segment, .header = reset});
}

void Connection::lower_path_mtu(Seq quoted, uint16_t mtu) {
    if (quoted.within(handshake_.server_sequence(standing_.acked),
                      handshake_.server_sequence(standing_.sent))) {
        path_mss_ = std::min(path_mss_, tcp::mss_on_path(mtu, flow()));
    }
}

void Connection::hold(Context& context, Output output) const {
    output.id = id_;
    context.outputs.push_back(std::move(output));
}

void Connection::release(Context& context, Output& output) {
    if (output.header.timestamps) {
        last_timestamp_ = std::max(last_timestamp_, output.header.timestamps->value);
    }
    if (output.kind == Kind::segment) {
        advance_ack(context, output.position);
        return send(context, output.header, output.payload.bytes());
    }
    if (standing_.reset) return;
    const uint64_t announced = announced_;
    if (output.kind == Kind::ack) {
        announced_ = stable_;
        return standing_.established ? acknowledge(context) : send_syn_ack(context);
    }
    if (output.kind == Kind::stable) {
        stable_ = output.position;
        advance_ack(context, 0);
        if (announced_ > announced) acknowledge(context);
    } else if (context.settings.acks != AckStrategy::lazy || output.position == courier_.acked()) {
        advance_ack(context, output.position);
        if (announced_ > announced || edge() > announced_edge_) acknowledge(context);
    }
}

void Connection::advance_ack(const Context& context, uint64_t kernel_ack) {
    const bool is_eager = context.settings.acks == AckStrategy::eager;
    announced_ = std::max(announced_, is_eager ? stable_ : std::min(stable_, kernel_ack));
}

void Connection::acknowledge(Context& context) {
    ++context.counters.acks_sent;
    send(context, {.sequence = handshake_.server_sequence(released_), .flags = TcpHeader::ack});
}

void Connection::send_syn_ack(Context& context) {
    send(context, {.sequence = handshake_.server_start,
                   .flags = TcpHeader::syn | TcpHeader::ack,
                   .mss = handshake_.server_mss,
                   .window_scale = handshake_.client_scale ? std::optional(handshake_.server_scale)
                                                           : std::nullopt,
                   .sack_permitted = handshake_.sack});
}

// The ACK covers only stable bytes, and the window grows by what that holds back.
void Connection::send(Context& context, TcpHeader header, Bytes payload) {
    header.source_port = flow().local.port;
    header.destination_port = flow().remote.port;
    header.acknowledgment = handshake_.client_sequence(announced_);
    announced_edge_ = standing_.offered = edge();
    const uint64_t window = edge() - std::min(edge(), announced_);
    const unsigned scale = header.has(TcpHeader::syn) ? 0 : handshake_.server_scale;
    header.window = std::min<uint64_t>(window >> scale, UINT16_MAX);
    header.timestamps.reset();
    if (handshake_.clock) header.timestamps = {last_timestamp_, standing_.client_time};
    if (handshake_.sack && reassembly_.has_gap() && payload.empty() &&
        header.flags == TcpHeader::ack) {
        for (const auto [start, end] : reassembly_.islands(header.sack_blocks.size())) {
            header.add_sack({handshake_.client_sequence(start), handshake_.client_sequence(end)});
        }
    }
    if (!header.has(TcpHeader::syn)) {
        const int64_t end =
            position_of(header.sequence + payload.size() + header.has(TcpHeader::fin),
                        handshake_.server_sequence(0), released_);
        released_ = std::clamp<int64_t>(end, released_, std::max(released_, standing_.sent));
    }
    const uint16_t mss = std::min({std::max(handshake_.client_mss, tcp::min_mss), path_mss_,
                                   tcp::mss_in(context.interface.mtu, flow())});
    tcp::send_cut(context.wire, flow(), header, payload,
                  mss - (handshake_.clock ? TcpHeader::timestamps_size : 0),
                  context.interface.offload);
}

}  // namespace pawl::fttcp
