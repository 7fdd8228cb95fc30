#include "lib/acceltcp/translation.hh"
#include "lib/fttcp/connection.hh"

// A connection's dealings with the server's kernel, to which it plays the client.

namespace pawl::fttcp {
namespace {

constexpr uint32_t wide_open = 1 << 30;

uint64_t milliseconds_of(Time time) {
    return to_milliseconds(time.time_since_epoch());
}

// The client's own may leap so far between two entries that a backup's kernel sees it go back.
Seq timestamp_for_kernel(const Context& context) {
    return Seq() + milliseconds_of(context.now);
}

}  // namespace

void Connection::spoof(Context& context) {
    kernel_ = Kernel::opening;
    send_syn(context);
}

void Connection::send_syn(Context& context) const {
    TcpHeader syn{flow().remote.port, flow().local.port, handshake_.client_start};
    syn.flags = TcpHeader::syn;
    syn.window = UINT16_MAX;
    syn.mss = handshake_.client_mss;
    syn.window_scale = handshake_.client_scale;
    syn.sack_permitted = handshake_.sack;
    if (handshake_.clock) syn.timestamps = {timestamp_for_kernel(context), Seq()};
    context.kernel.send(flow().reversed(), syn, {});
}

// RFC 9293 3.5.2
void Connection::reset_kernel_for(Context& context, const TcpHeader& header) const {
    if (header.has(TcpHeader::rst)) return;
    context.kernel.send_reset(flow().reversed(), header.acknowledgment);
}

void Connection::receive_syn_ack(Context& context, const TcpHeader& header) {
    if (header.acknowledgment != handshake_.client_sequence(0)) return;
    if (kernel_ == Kernel::open && standing_.established) {
        // It has not had the handshake's ACK, or had no room for the connection.
        courier_.rewind();
        return tell_kernel(context, true);
    }
    // A repeat may have other numbers, if the kernel had dropped its request.
    const bool is_repeat = std::exchange(kernel_, Kernel::open) == Kernel::open;
    if (is_repeat && context.is_live) hold(context, {Output::Kind::ack});
    if (header.timestamps) {
        kernel_time_ = header.timestamps->value;
        kernel_clock_ = kernel_time_ - milliseconds_of(context.now);
    }
    if (!std::exchange(is_logged_, true)) {
        handshake_.server_start = header.sequence;
        handshake_.server_mss = header.mss.value_or(handshake_.client_mss);
        handshake_.server_scale = header.window_scale.value_or(0);
        if (!header.window_scale) handshake_.client_scale.reset();
        handshake_.sack = header.sack_permitted;
        handshake_.clock = kernel_time_ - milliseconds_of(context.log_time());
        if (!header.timestamps) handshake_.clock.reset();
        last_timestamp_ = kernel_time_;
        standing_.offered = header.window;
        has_news_ = has_new_handshake_ = true;
        ++context.counters.opened;
        hold(context, {Output::Kind::ack});
    }
    server_.sequence_shift = handshake_.server_start - header.sequence;
    server_.peer_scale = header.window_scale.value_or(0);
    server_.own_scale = client_.peer_scale = handshake_.client_scale.value_or(0);
    client_.own_scale = handshake_.server_scale;
    set_time_shift(context);
    courier_.acknowledge(0, header.window);
    tell_kernel(context, true);
}

// The client's PAWS would drop timestamps that went back (RFC 7323 5).
void Connection::set_time_shift(const Context& context) {
    server_.time_shift =
        handshake_.timestamp(context.log_time()) - (kernel_clock_ + milliseconds_of(context.now));
}

void Connection::receive_from_kernel(Context& context, const TcpHeader& header, Slice payload) {
    if (!is_in_kernel()) return reset_kernel_for(context, header);
    if (header.has(TcpHeader::syn)) return receive_syn_ack(context, header);
    if (header.has(TcpHeader::rst)) {
        // A backup's server may not be listening yet, and the flow may have had another connection.
        const bool refuses =
            header.has(TcpHeader::ack) && header.acknowledgment == handshake_.client_sequence(0);
        if (is_opening() && !(context.is_live && refuses)) return;
        kernel_ = Kernel::gone;
        courier_ = {};
        if (!context.is_live || standing_.is_finished()) return;
        released_ = std::max(released_, kernel_sent_);
        return reset_client(context);
    }
    if (is_opening()) {
        // It is from an earlier connection's TIME_WAIT, which a RST ends.
        reset_kernel_for(context, header);
        return spoof(context);
    }
    if (header.timestamps) kernel_time_ = header.timestamps->value;
    const int64_t acked =
        position_of(header.acknowledgment, handshake_.client_sequence(0), courier_.acked());
    if (acked >= 0) courier_.acknowledge(acked, uint32_t{header.window} << server_.peer_scale);
    take_output(context, acceltcp::translate(header, server_, client_, flow()), std::move(payload));
}

void Connection::take_output(Context& context, TcpHeader header, Slice payload) {
    const int64_t position =
        position_of(header.sequence, handshake_.server_sequence(0), kernel_sent_);
    const auto sent = static_cast<int64_t>(kernel_sent_);
    const int64_t end = position + payload.size() + header.has(TcpHeader::fin);
    const bool is_empty = end == position;
    // The device has lost the segment before it, so that this one cannot be hashed.
    if (!is_empty && (position > sent || position < 0)) return;
    if (!is_empty && end > sent) {
        const size_t old = std::min<size_t>(sent - position, payload.size());
        take_new_bytes(context, payload.sub(old, payload.size() - old), header.has(TcpHeader::fin));
    }

    if (context.is_live && !is_empty) {
        withhold_unverified();
        if (standing_.acked < withheld_) resend(context);
    }

    const auto acked = static_cast<int64_t>(acked_for_kernel(context));
    // An empty segment with an old number is a keep-alive, or probes a closed window.
    const bool is_probe = is_empty && position < acked;
    const bool client_has_it = !is_empty && end <= acked;
    const bool client_has_some = !is_empty && position < acked;
    if (!context.is_live) {
        // Unanswered, it would give up on a client that is only slow to read.
        const bool is_held_up = !is_empty && end <= sent && standing_.window == 0;
        return tell_kernel(context, is_probe || client_has_some || is_held_up);
    }
    const bool is_for_client = is_probe || (!is_empty && !client_has_it);
    hold(context, {is_for_client ? Output::Kind::segment : Output::Kind::kernel_ack,
                   {},
                   courier_.acked(),
                   header,
                   is_for_client ? std::move(payload) : Slice()});
    tell_kernel(context, client_has_some);
}

void Connection::take_new_bytes(Context& context, Slice bytes, bool fin) {
    const bool is_replayed = !context.is_live || kernel_sent_ < standing_.sent;
    kernel_sent_ += bytes.size() + fin;
    kernel_fin_ = fin;
    if (is_replayed || standing_.server_fin) {
        replayed_.append(std::move(bytes));
        verify(context);
        if (context.is_live) replayed_.vouch_for_rest(new_checks_);
    } else if (!bytes.empty()) {
        new_checks_.push_back(check_of(bytes.bytes()));
    }
    if (!context.is_live || kernel_sent_ <= standing_.sent) return;
    standing_.sent = kernel_sent_;
    standing_.server_fin = fin;
    has_news_ = true;
}

// A kernel ignores an ACK of more than it has sent.
uint64_t Connection::acked_for_kernel(const Context& context) const {
    // A backup's server must not wait for a client that has gone.
    if (standing_.reset && !context.is_live) return kernel_sent_;
    return std::min(std::max(standing_.acked, withheld_), kernel_sent_);
}

TcpHeader Connection::header_for_kernel(const Context& context, uint64_t position) const {
    const uint64_t acked = acked_for_kernel(context);
    uint64_t edge = standing_.acked + standing_.window;
    // It must be able to send all that the primary did, whatever its own segments' sizes.
    if (standing_.sent > kernel_sent_ && (!context.is_live || standing_.acked < withheld_)) {
        edge = std::max(edge, standing_.sent + UINT16_MAX);
    }
    const uint64_t window = standing_.reset ? wide_open : edge - std::min(edge, acked);
    TcpHeader header{.sequence = handshake_.client_sequence(position),
                     .acknowledgment = handshake_.server_sequence(acked),
                     .flags = TcpHeader::ack};
    header.window = pawl_window_for(&server_, std::min<uint64_t>(window, wide_open));
    if (handshake_.clock) {
        header.timestamps = {timestamp_for_kernel(context), kernel_time_ + server_.time_shift};
    }
    return header;
}

void Connection::tell_kernel(Context& context, bool even_if_empty, const TcpHeader* from_client) {
    if (kernel_ != Kernel::open || !standing_.established) return;
    TcpHeader header = header_for_kernel(context, 0);
    if (from_client != nullptr && standing_.acked == acked_for_kernel(context)) {
        header.sack_blocks = from_client->sack_blocks;
        header.sack_count = handshake_.sack ? from_client->sack_count : 0;
        if (header.timestamps && from_client->timestamps) {
            header.timestamps->echo = from_client->timestamps->echo;
        }
    }
    while (const auto piece = courier_.next_piece()) {
        header.sequence = handshake_.client_sequence(piece->position);
        header.flags = TcpHeader::ack | TcpHeader::psh | (piece->fin ? TcpHeader::fin : 0);
        send_to_kernel(context, header, piece->data.bytes());
        even_if_empty = false;
    }
    if (even_if_empty) {
        header.sequence = handshake_.client_sequence(courier_.sent());
        send_to_kernel(context, header);
    }
    // The primary's server had all of the instream before the RST, and sent all of this.
    if (standing_.reset && courier_.is_done() && !replayed_.expects_more()) withdraw(context);
}

void Connection::send_to_kernel(Context& context, const TcpHeader& header, Bytes payload) const {
    const Flow flow = handshake_.flow.reversed();
    const uint16_t mss =
        handshake_.server_mss - (handshake_.clock ? TcpHeader::timestamps_size : 0);
    context.kernel.send(flow, acceltcp::translate(header, client_, server_, flow),
                        Payload::of(payload, mss));
}

void Connection::withdraw(Context& context) {
    if (is_in_kernel()) {
        courier_.each_reset_position([&](uint64_t position) {
            send_to_kernel(context, {.sequence = handshake_.client_sequence(position),
                                     .flags = TcpHeader::rst});
        });
    }
    kernel_ = Kernel::gone;
    courier_ = {};
    replayed_ = {};
    resend_end_ = 0;
}

bool Connection::is_waiting() const {
    return is_logged_ && is_in_kernel() &&
           (is_opening() || !courier_.is_done() || standing_.acked < withheld_);
}

void Connection::nudge(Context& context) {
    if (is_opening()) return spoof(context);
    if (standing_.acked < withheld_) repeat_withheld(context);
    if (courier_.is_done()) return;
    if (std::exchange(acked_when_nudged_, courier_.acked()) != courier_.acked()) return;
    // The news that its window has opened may be what was lost.
    if (courier_.sent() == courier_.acked()) return probe_kernel(context);
    courier_.rewind();
    tell_kernel(context, false);
}

void Connection::probe_kernel(Context& context) {
    if (kernel_ != Kernel::open) return;
    TcpHeader probe = header_for_kernel(context, courier_.acked());
    probe.sequence = probe.sequence - 1;
    send_to_kernel(context, probe);
}

}  // namespace pawl::fttcp
