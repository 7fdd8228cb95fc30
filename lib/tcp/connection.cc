// A connection's opening, closing, timers and output. Its input is in connection_input.cc.

#include "lib/tcp/connection.hh"

namespace pawl::tcp {
namespace {

constexpr Duration path_mtu_lifetime = 10min;  // RFC 1191 6.3

}  // namespace

std::string_view to_string(State state) {
    static constexpr std::array<std::string_view, state_count> names = {
        "CLOSED",     "SYN_SENT", "SYN_RECEIVED", "ESTABLISHED", "FIN_WAIT_1", "FIN_WAIT_2",
        "CLOSE_WAIT", "CLOSING",  "LAST_ACK",     "TIME_WAIT",   "SPLICED"};
    return names.at(static_cast<size_t>(state));
}

void Connection::connect(Context& context, const Flow& flow, Origin origin,
                         const Agreement& offer) {
    flow_ = flow;
    origin_ = origin;
    sender_ = Sender(origin.sequence + 1);
    agreement_ = offer;
    state_ = State::syn_sent;
    send_syn(context);
}

void Connection::accept(Context& context, const Flow& flow, Origin origin, const TcpHeader& syn) {
    flow_ = flow;
    origin_ = origin;
    sender_ = Sender(origin.sequence + 1);
    agreement_ = Agreement::with(flow, syn, context.config);
    state_ = State::syn_received;
    // Data on the SYN is left unacknowledged, so a Fast Open client sends it again (RFC 7413 4.2).
    learn_from_syn(context, syn.sequence, syn);
    send_syn(context);
}

void Connection::accept_cookie(Context& context, const Flow& flow, Origin origin,
                               Agreement agreement, const TcpHeader& ack) {
    flow_ = flow;
    origin_ = {ack.acknowledgment - 1, origin.timestamp_offset};
    sender_ = Sender(ack.acknowledgment);
    agreement_ = agreement;
    state_ = State::syn_received;
    state_timer_ = context.now + initial_rto;
    learn_from_syn(context, ack.sequence - 1, ack);
}

void Connection::accept_untimed(Context& context, const Flow& flow, Origin origin,
                                Agreement agreement, const TcpHeader& ack) {
    accept_cookie(context, flow, origin, agreement, ack);
    establish(context, {});
    TcpHeader bare = ack;
    bare.timestamps.reset();
    receive_ack(context, bare, true);
}

void Connection::close(Context& context) {
    orphan_ = true;
    if (state_ == State::syn_sent || (!receiver_.queue().empty() && !receiver_.finished())) {
        abort(context);  // RFC 2525 2.17
    }
    receiver_.queue() = {};
    sender_.finish();
    if (state_ == State::fin_wait_2) state_timer_ = context.now + orphan_fin_wait;
}

void Connection::abort(Context& context, Failure why) {
    if (ended()) return;
    if (state_ != State::syn_sent) {
        ++context.counters.resets_sent;
        send_empty(context, sender_.next(), TcpHeader::rst);
    }
    forget(why);
}

// What arrived in order stays readable.
void Connection::forget(Failure why) {
    state_ = State::closed;
    failure_ = why;
    doubt_ = {};
    sender_ = Sender(sender_.next());
    receiver_.discard_out_of_order();
}

void Connection::end(Context& context, Failure why) {
    if (state_ == State::time_wait) flush(context);
    forget(why);
}

bool Connection::yields_to(const Config& config, const TcpHeader& syn) const {
    return state_ == State::time_wait &&
           starts_anew(config, syn, agreement_, receiver_.next(), recent_timestamp_);
}

bool Connection::reusable(Time now) const {
    return state_ == State::time_wait && agreement_.timestamps && now - last_heard_ >= reuse_delay;
}

void Connection::packet_too_big(Context& context, Seq quoted, uint16_t mtu) {
    if (sender_.outstanding() == 0 ||
        !quoted.within(sender_.unacknowledged(), sender_.next() - 1)) {
        return;
    }
    const uint16_t size = agreement_.payload_size(mss_on_path(mtu, flow_));
    if (size >= sender_.mss()) return;
    ++context.counters.path_mtu_reductions;
    path_mtu_until_ = context.now + path_mtu_lifetime;
    sender_.set_mss(size);
    sender_.resend_all();
}

// Once established, a connection outlasts any ICMP error (RFC 5461 4).
void Connection::unreachable(Seq quoted) {
    if (state_ == State::syn_sent && quoted == origin_.sequence) forget(Failure::unreachable);
}

Time Connection::keep_alive_at(const Config& config) const {
    if (config.keep_alive == 0s || handshaking() || state_ == State::time_wait ||
        sender_.deadline() != never) {
        return never;
    }
    return keep_alive_probes_ == 0 ? last_heard_ + config.keep_alive
                                   : last_keep_alive_ + keep_alive_interval;
}

Time Connection::deadline(const Config& config) const {
    if (is_at_rest()) return never;
    return std::min({state_timer_, doubt_.probe_at, sender_.deadline(), receiver_.deadline(),
                     keep_alive_at(config)});
}

void Connection::expire(Context& context) {
    if (state_ == State::spliced) return;
    if (state_ != State::closed && state_timer_ <= context.now) expire_state_timer(context);
    if (doubt_.probe_at <= context.now) ask_peer(context);
    if (state_ == State::closed) return;
    receiver_.expire(context);

    const Sender::Expiry expiry = sender_.expire(context);
    const bool silent = keep_alive_at(context.config) <= context.now;
    if (expiry == Sender::Expiry::give_up ||
        (silent && keep_alive_probes_ == max_keep_alive_probes)) {
        ++context.counters.timed_out;
        abort(context, Failure::timed_out);
    } else if (expiry == Sender::Expiry::probe_window) {
        ++context.counters.zero_window_probes;
        send_probe(context);
    } else if (silent) {
        ++context.counters.keep_alive_probes;
        ++keep_alive_probes_;
        last_keep_alive_ = context.now;
        send_probe(context);
    }
}

void Connection::expire_state_timer(Context& context) {
    if (!handshaking()) return forget();  // TIME_WAIT, or an orphan's FIN_WAIT_2.
    if (attempts_ >= max_syn_retries) {
        ++context.counters.timed_out;
        return forget(Failure::timed_out);
    }
    ++attempts_;
    ++context.counters.retransmits;
    send_syn(context);
}

void Connection::flush(Context& context) {
    if (is_at_rest() || handshaking()) return;
    if (context.now >= path_mtu_until_) {
        path_mtu_until_ = never;
        sender_.set_mss(agreement_.payload_size(mss_for(context.config, flow_)));
    }

    const size_t usual_size =
        TcpHeader::min_size + (agreement_.timestamps ? TcpHeader::timestamps_size : 0);
    for (;;) {
        TcpHeader header = make_header(context);
        const auto segment =
            sender_.next_segment(context, header.size() - usual_size, !doubt_.unanswered);
        if (!segment) break;
        header.sequence = segment->sequence;
        if (segment->push) header.flags |= TcpHeader::psh;
        if (segment->fin) {
            header.flags |= TcpHeader::fin;
            if (state_ == State::established) state_ = State::fin_wait_1;
            if (state_ == State::close_wait) state_ = State::last_ack;
        }
        receiver_.acknowledge(context, header, segment->payload.size != 0);
        context.sink.send(flow_, header, segment->payload);
    }
    if (receiver_.ack_need() != Receiver::AckNeed::none) send_ack(context);
    // After the ACK, so that the answer echoes that ACK's timestamp.
    if (doubt_.unanswered && doubt_.probes == 0 && sender_.outstanding() == 0) ask_peer(context);
}

TcpHeader Connection::make_header(const Context& context) const {
    TcpHeader header{.source_port = flow_.local.port,
                     .destination_port = flow_.remote.port,
                     .flags = TcpHeader::ack};
    if (agreement_.timestamps)
        header.timestamps = {origin_.timestamp(context.now), recent_timestamp_};
    if (agreement_.sack) receiver_.add_sack_blocks(header);
    return header;
}

void Connection::send_syn(Context& context) {
    TcpHeader syn = make_syn(context.config, flow_, origin_.sequence, agreement_,
                             {origin_.timestamp(context.now), recent_timestamp_});
    if (state_ == State::syn_received) {
        syn.flags |= TcpHeader::ack;
        syn.acknowledgment = receiver_.next();
    }
    syn_sent_at_ = state_timer_ == never ? context.now : never;
    state_timer_ = context.now + sender_.round_trip().timeout(attempts_);
    context.sink.send(flow_, syn, {});
}

void Connection::send_empty(Context& context, Seq sequence, uint8_t flags) {
    TcpHeader header = make_header(context);
    header.sequence = sequence;
    header.flags |= flags;
    receiver_.acknowledge(context, header, false);
    context.sink.send(flow_, header, {});
}

}  // namespace pawl::tcp
