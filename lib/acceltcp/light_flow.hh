#pragma once

#include "lib/acceltcp/settings.hh"
#include "lib/base/archive.hh"
#include "lib/tcp/annex.hh"
#include "lib/tcp/cookie.hh"

namespace pawl::acceltcp {

// Whether a timestamp could be that of a copy, which a cookie would still let in. One that is
// further behind the newest is of another host's clock.
inline bool is_recent(Seq timestamp, Seq newest) {
    return timestamp.within(newest - to_milliseconds(tcp::cookie_lifetime), newest);
}

// A connection that needs no control block: it has yet to carry a byte, or has sent its last one.
// Whatever it still has to send fits the peer's window, so it has no congestion control.
class LightFlow {
  public:
    // A handshake that a cookie carried.
    LightFlow(const tcp::Context& context, const Flow& flow, const tcp::Origin& origin,
              const tcp::Agreement& agreement, const TcpHeader& ack);
    // It carries on for a connection that has sent its FIN, or has ended.
    explicit LightFlow(const tcp::Context& context, const tcp::Connection& connection);
    // One end of a splice that has closed. It waits in TIME_WAIT for `duration`.
    LightFlow(const tcp::Context& context, const tcp::Connection& connection,
              const TcpHeader& last_ack, Duration duration);
    LightFlow() = default;

    const Flow& flow() const { return flow_; }
    // `established` before the first byte. In `closed` it only keeps its cookie from a second use.
    tcp::State state() const { return state_; }
    bool is_waiting() const {
        return state_ == tcp::State::time_wait || state_ == tcp::State::closed;
    }
    const tcp::Origin& origin() const { return origin_; }
    const tcp::Agreement& agreement() const { return agreement_; }
    Seq next_to_send() const { return unacknowledged_ + outstanding(); }
    Seq recent_timestamp() const { return recent_timestamp_; }
    size_t buffered() const { return data_.size(); }
    bool yields_to(const tcp::Config& config, const TcpHeader& syn) const;
    bool is_reusable(Time now) const;

    // Before the first byte: whether this segment starts where the handshake ended.
    bool is_first(const TcpHeader& header) const {
        return header.sequence == next_ && header.acknowledgment == unacknowledged_;
    }
    // The segment that ended the handshake, for a control block to start from.
    TcpHeader handshake_ack() const;
    // The most that answer() can send.
    size_t room(const TcpHeader& request) const;
    // Takes the first segment, and sends all of the reply and a FIN.
    void answer(tcp::Context& context, const TcpHeader& request, size_t length, Slice reply);

    // These three are for every state but `established`.
    void receive(tcp::Context& context, Counters& counters, const TcpHeader& header, size_t length);
    void packet_too_big(tcp::Context& context, Seq quoted, uint16_t mtu);
    void expire(tcp::Context& context, Counters& counters);

    void fields(auto& archive) {
        archive(flow_, origin_, agreement_, unacknowledged_, next_, recent_timestamp_, data_,
                deadline, cookie_until, last_heard_, timeout_ms_, mss_, window_, state_, retries_,
                duplicates_, is_repairing_);
    }
    void save(Writer& out) const { out(*this); }
    bool is_sound() const;

    Time deadline{};
    Time cookie_until{};

  private:
    uint32_t outstanding() const;
    bool awaits_fin() const {
        return state_ == tcp::State::fin_wait_1 || state_ == tcp::State::fin_wait_2;
    }
    void receive_reset(tcp::Context& context, Counters& counters, const TcpHeader& header);
    void receive_ack(tcp::Context& context, Counters& counters, const TcpHeader& header, bool bare);
    void receive_fin(tcp::Context& context);
    void enter(tcp::State state, Time until);
    void close() { enter(tcp::State::closed, Time()); }
    void restart_timer(Time now);
    void send(tcp::Context& context, size_t size);
    void send_again(tcp::Context& context, Counters& counters);
    void send_empty(tcp::Context& context, uint8_t flags = 0);
    void challenge(tcp::Context& context);
    TcpHeader header(const tcp::Context& context, Seq sequence) const;

    Slice data_;  // From unacknowledged_ on. A FIN follows it.
    Time last_heard_{};
    Flow flow_;
    tcp::Origin origin_;
    Seq unacknowledged_;
    Seq next_;  // RCV.NXT
    Seq recent_timestamp_;
    tcp::Agreement agreement_;
    uint16_t timeout_ms_ = to_milliseconds(tcp::initial_rto);
    uint16_t mss_ = tcp::min_mss;
    uint16_t window_ = 0;  // The header's field: the peer's before the first byte, and then ours.
    tcp::State state_ = tcp::State::closed;
    uint8_t retries_ = 0;
    uint8_t duplicates_ = 0;  // Duplicate ACKs, or with nothing outstanding, challenges.
    bool is_repairing_ = false;
};

}  // namespace pawl::acceltcp
