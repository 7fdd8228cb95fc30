#include "lib/acceltcp/light_flow.hh"

namespace pawl::acceltcp {
namespace {

using tcp::State;

// Then a silent client gets a control block after all, in case its server speaks first.
constexpr Duration lazy_patience = 1s;
constexpr size_t initial_segments = 10;  // RFC 6928
constexpr uint8_t duplicate_threshold = 3;
constexpr uint8_t max_challenges = 10;  // Between two segments that fit.

uint16_t usual_window(const tcp::Context& context, const tcp::Agreement& agreement) {
    return std::max(tcp::syn_window(context.config) >> agreement.scale_in_use(), 1);
}

}  // namespace

LightFlow::LightFlow(const tcp::Context& context, const Flow& flow, const tcp::Origin& origin,
                     const tcp::Agreement& agreement, const TcpHeader& ack)
    : deadline(context.now + lazy_patience),
      last_heard_(context.now),
      flow_(flow),
      origin_(origin),
      unacknowledged_(ack.acknowledgment),
      next_(ack.sequence),
      recent_timestamp_(ack.timestamps.value_or(TcpHeader::Timestamps()).value),
      agreement_(agreement),
      mss_(agreement.payload_size(tcp::mss_for(context.config, flow))),
      window_(ack.window),
      state_(State::established) {}

LightFlow::LightFlow(const tcp::Context& context, const tcp::Connection& connection)
    : deadline(connection.state() == State::closed ? Time() : connection.deadline(context.config)),
      data_(connection.sender().queue().front(connection.sender().queue().size())),
      last_heard_(connection.last_heard()),
      flow_(connection.flow()),
      origin_(connection.origin()),
      unacknowledged_(connection.sender().unacknowledged()),
      next_(connection.receiver().next()),
      recent_timestamp_(connection.recent_timestamp()),
      agreement_(connection.agreement()),
      timeout_ms_(to_milliseconds(connection.sender().round_trip().timeout())),
      mss_(connection.sender().mss()),
      window_(usual_window(context, agreement_)),
      state_(connection.state()) {
    if (outstanding() != 0) restart_timer(context.now);
    deadline = std::min(deadline, context.now + tcp::time_wait_duration);
}

LightFlow::LightFlow(const tcp::Context& context, const tcp::Connection& connection,
                     const TcpHeader& last_ack, Duration duration)
    : deadline(context.now + duration),
      last_heard_(context.now),
      flow_(connection.flow()),
      origin_(connection.origin()),
      unacknowledged_(last_ack.sequence),
      next_(last_ack.acknowledgment),
      agreement_(connection.agreement()),
      window_(usual_window(context, agreement_)),
      state_(State::time_wait) {
    if (!last_ack.timestamps) return;
    recent_timestamp_ = last_ack.timestamps->echo;
    origin_.timestamp_offset += last_ack.timestamps->value - origin_.timestamp(context.now);
}

uint32_t LightFlow::outstanding() const {
    const bool has_fin =
        state_ == State::fin_wait_1 || state_ == State::closing || state_ == State::last_ack;
    return data_.size() + (has_fin ? 1 : 0);
}

bool LightFlow::yields_to(const tcp::Config& config, const TcpHeader& syn) const {
    // TIME_WAIT's answer would draw a RST that ends it, but nothing ends a closed one.
    const bool has_another_clock = state_ == State::closed && config.timestamps && syn.timestamps &&
                                   !is_recent(syn.timestamps->value, recent_timestamp_);
    return has_another_clock ||
           (is_waiting() && tcp::starts_anew(config, syn, agreement_, next_, recent_timestamp_));
}

// A backend gets no timestamps if its client has none, and a minute's wait would use up its ports.
// The next connection's numbers start past this one's.
bool LightFlow::is_reusable(Time now) const {
    const Duration wait = agreement_.timestamps ? tcp::reuse_delay : tcp::linger_for_duplicates;
    return state_ == State::time_wait && now - last_heard_ >= wait;
}

bool LightFlow::is_sound() const {
    return state_ <= State::time_wait && state_ != State::syn_sent &&
           state_ != State::syn_received && state_ != State::close_wait && mss_ != 0 &&
           agreement_.peer_mss >= tcp::min_mss && data_.size() <= tcp::max_burst &&
           (data_.empty() || outstanding() > data_.size()) && deadline != never &&
           std::max(agreement_.peer_scale, agreement_.own_scale) <= TcpHeader::max_window_scale &&
           flow_.local.address.is_v4() == flow_.remote.address.is_v4();
}

TcpHeader LightFlow::handshake_ack() const {
    TcpHeader ack{flow_.remote.port, flow_.local.port, next_,
                  unacknowledged_,   TcpHeader::ack,   window_};
    if (agreement_.timestamps) ack.timestamps = {recent_timestamp_, origin_.timestamp(last_heard_)};
    return ack;
}

size_t LightFlow::room(const TcpHeader& request) const {
    return std::min({size_t{request.window} << agreement_.peer_scale, initial_segments * mss_,
                     size_t{tcp::max_burst}});
}

void LightFlow::answer(tcp::Context& context, const TcpHeader& request, size_t length,
                       Slice reply) {
    next_ += length;
    last_heard_ = context.now;
    if (request.timestamps) recent_timestamp_ = request.timestamps->value;
    window_ = usual_window(context, agreement_);
    data_ = std::move(reply);
    state_ = State::fin_wait_1;
    context.counters.bytes_received += length;
    context.counters.bytes_sent += data_.size();
    send(context, data_.size());
    restart_timer(context.now);
}

// RFC 9293 3.10.7.4, for a connection that takes no more data.
void LightFlow::receive(tcp::Context& context, Counters& counters, const TcpHeader& header,
                        size_t length) {
    if (state_ == State::closed) {
        if (!header.has(TcpHeader::syn)) tcp::send_reset_for(context, flow_, header, length);
        return;
    }
    if (header.has(TcpHeader::rst)) return receive_reset(context, counters, header);
    const bool fin = header.has(TcpHeader::fin);
    const Seq end = header.sequence + length;
    const bool is_old =
        agreement_.timestamps && header.timestamps && header.timestamps->value < recent_timestamp_;
    const Seq oldest_ack = unacknowledged_ - UINT16_MAX;
    if (header.has(TcpHeader::syn) || !header.has(TcpHeader::ack) || is_old ||
        !header.sequence.within(next_ - context.config.receive_buffer, next_ + UINT16_MAX) ||
        !header.acknowledgment.within(oldest_ack, next_to_send())) {
        ++(fin ? counters.stray_fins : counters.stray_segments);
        return challenge(context);
    }
    last_heard_ = context.now;
    if (header.timestamps && header.sequence <= next_) recent_timestamp_ = header.timestamps->value;
    if (awaits_fin() && length != 0 && end > next_) {
        send_empty(context, TcpHeader::rst);  // Nobody will read it (RFC 9293 3.6.1).
        ++context.counters.resets_sent;
        return close();
    }
    const bool takes_room = length != 0 || fin;
    receive_ack(context, counters, header, !takes_room);
    if (fin && end == next_ && awaits_fin()) receive_fin(context);
    // A bare ACK that its FIN has overtaken gets no answer, which the closed peer would reset.
    const bool is_probe = header.sequence < next_ && awaits_fin();
    if (state_ != State::closed && (takes_room || is_probe)) send_empty(context);
}

void LightFlow::receive_reset(tcp::Context& context, Counters& counters, const TcpHeader& header) {
    if (header.sequence == next_ || (!awaits_fin() && header.sequence + 1 == next_)) {
        ++context.counters.resets_received;
        return close();
    }
    ++counters.stray_resets;
    if (header.sequence.within(next_, next_ + UINT16_MAX)) challenge(context);
}

void LightFlow::receive_ack(tcp::Context& context, Counters& counters, const TcpHeader& header,
                            bool bare) {
    if (outstanding() == 0) duplicates_ = 0;
    if (outstanding() == 0 || header.acknowledgment < unacknowledged_) return;
    const uint32_t acknowledged = header.acknowledgment - unacknowledged_;
    if (acknowledged == 0) {
        if (header.window == 0) retries_ = std::min<uint8_t>(retries_, tcp::max_retries - 1);
        if (bare && !is_repairing_ && ++duplicates_ >= duplicate_threshold)
            send_again(context, counters);
        return;
    }
    const bool is_all = acknowledged == outstanding();
    unacknowledged_ = header.acknowledgment;
    retries_ = duplicates_ = 0;
    if (!is_all) {
        data_.drop_front(acknowledged);
        restart_timer(context.now);
        if (is_repairing_) send_again(context, counters);  // RFC 6582 3.2
    } else if (state_ == State::fin_wait_1) {
        enter(State::fin_wait_2, context.now + tcp::orphan_fin_wait);
    } else {
        // After LAST_ACK, each copy of our FIN may still draw an ACK.
        const bool is_last = state_ == State::last_ack;
        enter(State::time_wait,
              context.now + (is_last ? tcp::linger_for_duplicates : tcp::time_wait_duration));
    }
}

void LightFlow::receive_fin(tcp::Context& context) {
    next_ += 1;
    if (state_ == State::fin_wait_1) {
        state_ = State::closing;
    } else {
        enter(State::time_wait, context.now + tcp::time_wait_duration);
    }
}

void LightFlow::packet_too_big(tcp::Context& context, Seq quoted, uint16_t mtu) {
    const uint16_t size = agreement_.payload_size(tcp::mss_on_path(mtu, flow_));
    if (data_.empty() || quoted - unacknowledged_ >= data_.size() || size >= mss_) return;
    ++context.counters.path_mtu_reductions;
    mss_ = size;
    send(context, data_.size());
}

void LightFlow::expire(tcp::Context& context, Counters& counters) {
    if (outstanding() == 0) return close();
    if (retries_ == tcp::max_retries) {
        ++context.counters.timed_out;
        return close();
    }
    ++retries_;
    ++context.counters.timeouts;
    send_again(context, counters);
    restart_timer(context.now);
}

void LightFlow::enter(State state, Time until) {
    state_ = state;
    deadline = until;
    data_ = {};
}

void LightFlow::restart_timer(Time now) {
    deadline = now + std::min<Duration>(timeout_ms_ * 1ms * (1 << std::min<int>(retries_, 10)),
                                        tcp::max_rto);
}

// So much from the front, and the FIN if that is all.
void LightFlow::send(tcp::Context& context, size_t size) {
    TcpHeader segment = header(context, unacknowledged_);
    if (size == data_.size()) segment.flags |= TcpHeader::fin | (size != 0 ? TcpHeader::psh : 0);
    if (context.config.segmentation_offload || size <= mss_) {
        return context.sink.send(flow_, segment, Payload::of(data_.bytes().first(size), mss_));
    }
    const uint8_t last_flags = segment.flags;
    for_each_piece(data_.bytes().first(size), mss_, [&](Bytes piece) {
        size -= piece.size();
        segment.flags = size == 0 ? last_flags : uint8_t{TcpHeader::ack};
        context.sink.send(flow_, segment, Payload::of(piece, mss_));
        segment.sequence += piece.size();
    });
}

void LightFlow::send_again(tcp::Context& context, Counters& counters) {
    ++counters.teardown_retransmits;
    is_repairing_ = true;
    send(context, std::min<size_t>(data_.size(), mss_));
}

void LightFlow::send_empty(tcp::Context& context, uint8_t flags) {
    TcpHeader segment = header(context, next_to_send());
    segment.flags |= flags;
    context.sink.send(flow_, segment, {});
}

void LightFlow::challenge(tcp::Context& context) {
    if (duplicates_ >= max_challenges) return;
    ++duplicates_;
    ++context.counters.challenge_acks;
    send_empty(context);
}

TcpHeader LightFlow::header(const tcp::Context& context, Seq sequence) const {
    TcpHeader segment{flow_.local.port, flow_.remote.port, sequence, next_, TcpHeader::ack,
                      window_};
    if (agreement_.timestamps)
        segment.timestamps = {origin_.timestamp(context.now), recent_timestamp_};
    return segment;
}

}  // namespace pawl::acceltcp
