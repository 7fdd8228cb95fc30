// Segment arrival, in the order of RFC 9293 3.10.7.

#include "lib/tcp/connection.hh"

namespace pawl::tcp {
namespace {

constexpr Duration timestamp_lifetime = 24 * 24h;  // RFC 7323 5.5
constexpr uint8_t max_challenges_per_second = 10;  // RFC 5961 7
constexpr Duration quick_syn_retry = 10ms;

}  // namespace

void Connection::receive(Context& context, const TcpHeader& header, Slice payload) {
    if (state_ == State::syn_sent) return receive_in_syn_sent(context, header, std::move(payload));
    if (header.has(TcpHeader::rst)) return receive_reset(context, header);

    Seq sequence = header.sequence;
    if (header.has(TcpHeader::syn)) {
        if (state_ != State::syn_received || sequence + 1 != receiver_.next()) {
            return challenge(context);  // RFC 5961 4.2
        }
        if (!header.has(TcpHeader::ack)) return send_syn(context);  // Our SYN-ACK was lost.
        sequence += 1;                                              // A simultaneous open.
    }
    if (!header.has(TcpHeader::ack)) return;
    if (!passes_paws(context, header)) {
        ++context.counters.paws_rejected;
        return challenge(context);
    }
    const bool fin = header.has(TcpHeader::fin);
    const size_t length = payload.size() + (fin ? 1 : 0);
    if (doubt_.remains() && beyond_log(context, header, length)) {
        return reset_beyond_log(context, header);
    }
    // One past the edge, so that a peer which has probed a closed window can still acknowledge.
    if (!sequence.within(receiver_.next() - length, receiver_.window_end() + 1)) {
        if (length == 0 || sequence > receiver_.next() || handshaking()) return challenge(context);
        return receiver_.receive(context, sequence, std::move(payload), fin);  // All of it is old.
    }
    const bool ends_handshake = handshaking();
    if (!receive_ack(context, header, length == 0)) return;

    last_heard_ = context.now;
    keep_alive_probes_ = 0;
    if (header.timestamps && sequence <= receiver_.last_acknowledged()) {  // RFC 7323 4.3
        recent_timestamp_ = header.timestamps->value;
        recent_timestamp_at_ = context.now;
    }
    if (length != 0) receive_data(context, sequence, std::move(payload), fin);
    follow_fins(context);
    // Its sender has waited through the outage already.
    if (context.snooped && (length != 0 || ends_handshake)) receiver_.acknowledge_all();
    if (doubt_.remains()) settle_doubt(context, header, length, ends_handshake);
    if (receiver_.ack_need() == Receiver::AckNeed::at_once && state_ != State::closed) {
        send_ack(context);
    }
}

void Connection::learn_from_syn(const Context& context, Seq sequence, const TcpHeader& header) {
    receiver_.start(sequence + 1, syn_window(context.config), agreement_.scale_in_use(),
                    agreement_.payload_size(mss_for(context.config, flow_)));
    if (header.timestamps) recent_timestamp_ = header.timestamps->value;
    last_heard_ = recent_timestamp_at_ = context.now;
}

void Connection::receive_in_syn_sent(Context& context, const TcpHeader& header, Slice payload) {
    const bool acknowledges = header.has(TcpHeader::ack);
    if (doubt_.remains() && acknowledges && !header.has(TcpHeader::rst) &&
        beyond_log(context, header, payload.size())) {
        return reset_beyond_log(context, header);
    }
    if (acknowledges && header.acknowledgment != sender_.next()) {
        // The peer still has an old connection. Our reset ends it, so try again without delay.
        send_reset_for(context, flow_, header, payload.size());
        if (attempts_ == 0) state_timer_ = std::min(state_timer_, context.now + quick_syn_retry);
        return;
    }
    if (header.has(TcpHeader::rst)) {
        if (!acknowledges) return;
        ++context.counters.resets_received;
        return forget(Failure::refused);
    }
    if (!header.has(TcpHeader::syn)) return;

    agreement_ = agreement_.answered_by(flow_, header);
    learn_from_syn(context, header.sequence, header);
    state_ = State::syn_received;
    if (!acknowledges) return send_syn(context);
    receive(context, header, std::move(payload));
}

void Connection::establish(Context& context, const TcpHeader& header) {
    const auto rtt = syn_sent_at_ != never && !context.snooped ? context.now - syn_sent_at_
                                                               : echoed_rtt(context, header);
    sender_.start(context, agreement_.payload_size(mss_for(context.config, flow_)), agreement_.sack,
                  rtt);
    state_ = State::established;
    state_timer_ = never;
    if (header.has(TcpHeader::syn)) receiver_.request_ack();
}

// RFC 7323 5.3. As in Linux, a segment that lacks the option passes.
bool Connection::passes_paws(const Context& context, const TcpHeader& header) const {
    return !agreement_.timestamps || !header.timestamps ||
           header.timestamps->value >= recent_timestamp_ ||
           context.now - recent_timestamp_at_ > timestamp_lifetime;
}

// RFC 5961 3.2
void Connection::receive_reset(Context& context, const TcpHeader& header) {
    // Some hosts do not count their own FIN.
    const bool exact = header.sequence == receiver_.next() ||
                       (receiver_.finished() && header.sequence + 1 == receiver_.next());
    if (exact) {
        ++context.counters.resets_received;
        forget(state_ == State::time_wait ? Failure::none : Failure::reset);
    } else if (header.sequence.within(receiver_.next(), receiver_.window_end())) {
        challenge(context);
    }
}

// Returns whether the rest of the segment is to be believed.
bool Connection::receive_ack(Context& context, const TcpHeader& header, bool bare) {
    if (state_ == State::syn_received) {
        if (header.acknowledgment != sender_.next()) {
            send_reset_for(context, flow_, header, 0);
            return false;
        }
        establish(context, header);
    }
    // RFC 5961 5.2
    const Seq oldest = sender_.unacknowledged() - sender_.largest_window();
    if (!header.acknowledgment.within(oldest, sender_.next())) {
        challenge(context);
        return false;
    }

    const uint8_t scale = header.has(TcpHeader::syn) ? 0 : agreement_.peer_scale;
    sender_.on_ack(context,
                   {header, uint32_t{header.window} << scale, bare, echoed_rtt(context, header)});
    return true;
}

void Connection::receive_data(Context& context, Seq sequence, Slice payload, bool fin) {
    if (orphan_ && !receiver_.finished() && !payload.empty() &&
        sequence + payload.size() > receiver_.next()) {
        return abort(context);  // Nobody will read it (RFC 9293 3.6.1).
    }
    receiver_.fit_window(context, sender_.round_trip().least());
    receiver_.receive(context, sequence, std::move(payload), fin);
    if (state_ == State::time_wait && fin) state_timer_ = context.now + time_wait_duration;
}

void Connection::follow_fins(const Context& context) {
    const auto enter = [&](State state, Time until = never) {
        state_ = state;
        state_timer_ = until;
    };
    if (sender_.finished()) {
        if (state_ == State::fin_wait_1) {
            enter(State::fin_wait_2, orphan_ ? context.now + orphan_fin_wait : never);
        } else if (state_ == State::closing) {
            enter(State::time_wait, context.now + time_wait_duration);
        } else if (state_ == State::last_ack) {
            // Each copy of our FIN draws an ACK, and a closed flow would answer that with a reset.
            if (!sender_.fin_repeated()) return forget();
            enter(State::time_wait, context.now + linger_for_duplicates);
        }
    }
    if (!receiver_.finished()) return;
    if (state_ == State::established) enter(State::close_wait);
    if (state_ == State::fin_wait_1) enter(State::closing);
    if (state_ == State::fin_wait_2) enter(State::time_wait, context.now + time_wait_duration);
}

// RFC 7323 4.1
std::optional<Duration> Connection::echoed_rtt(const Context& context,
                                               const TcpHeader& header) const {
    const auto echo = echo_in(header);
    if (!echo || context.snooped) return std::nullopt;
    // The echo of an older segment would count the outage.
    if (context.now - context.takeover.at <= max_rto &&
        *echo < origin_.timestamp(context.takeover.at)) {
        return std::nullopt;
    }
    // Rounded up, since the clock's ticks are coarser than many round trips.
    const Duration rtt = (origin_.timestamp(context.now) - *echo) * 1ms + 1ms;
    return rtt <= max_rto ? std::optional(rtt) : std::nullopt;
}

// Tells the peer where we stand. The limit is for each connection: a shared one would let an
// attacker count other connections' ACKs.
void Connection::challenge(Context& context) {
    if (context.snooped && !handshaking())
        return receiver_.request_ack();  // One for all, outside the limit.
    if (context.now - challenges_since_ >= 1s) {
        challenges_since_ = context.now;
        challenges_ = 0;
    }
    if (challenges_ == max_challenges_per_second) return;
    ++challenges_;
    ++context.counters.challenge_acks;
    send_ack(context);
}

}  // namespace pawl::tcp
