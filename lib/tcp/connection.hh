#pragma once

#include <string_view>

#include "lib/tcp/handshake.hh"
#include "lib/tcp/receiver.hh"
#include "lib/tcp/sender.hh"

namespace pawl::tcp {

// RFC 9293 3.3.2. Listening is the stack's business.
enum class State : uint8_t {
    closed,
    syn_sent,
    syn_received,
    established,
    fin_wait_1,
    fin_wait_2,
    close_wait,
    closing,
    last_ack,
    time_wait,
    spliced,  // It keeps its flow and its name, and leaves its segments to a splice.
};
inline constexpr size_t state_count = 11;
std::string_view to_string(State state);

// Why a connection ended, if not by both sides closing.
enum class Failure : uint8_t { none, refused, unreachable, reset, timed_out, aborted, beyond_log };

// One TCP connection. Input, timers and the application change its state; flush() then sends
// whatever has become due, so that a batch of events shares its segments.
class Connection {
  public:
    void connect(Context& context, const Flow& flow, Origin origin, const Agreement& offer);
    void accept(Context& context, const Flow& flow, Origin origin, const TcpHeader& syn);
    // Picks up a handshake that a cookie carried. Pass `ack` to receive() next.
    void accept_cookie(Context& context, const Flow& flow, Origin origin, Agreement agreement,
                       const TcpHeader& ack);
    // Likewise, where the timestamp that `ack` echoes says nothing of the round trip.
    void accept_untimed(Context& context, const Flow& flow, Origin origin, Agreement agreement,
                        const TcpHeader& ack);

    const Flow& flow() const { return flow_; }
    State state() const { return state_; }
    Failure failure() const { return failure_; }
    bool handshaking() const { return state_ == State::syn_sent || state_ == State::syn_received; }
    bool ended() const { return state_ == State::closed || state_ == State::time_wait; }
    // It neither sends nor receives.
    bool is_at_rest() const { return state_ == State::closed || state_ == State::spliced; }
    // Whether a segment is in flight or owed, in either direction, as far as we can tell.
    bool busy() const;
    Time last_heard() const { return last_heard_; }
    const Origin& origin() const { return origin_; }
    const Agreement& agreement() const { return agreement_; }
    Seq recent_timestamp() const { return recent_timestamp_; }
    Sender& sender() { return sender_; }
    const Sender& sender() const { return sender_; }
    Receiver& receiver() { return receiver_; }
    const Receiver& receiver() const { return receiver_; }
    size_t buffered() const { return sender_.queue().size() + receiver_.buffered(); }

    // From the network.
    void receive(Context& context, const TcpHeader& header, Slice payload);
    // ICMP errors, which must quote a sequence number in flight (RFC 5927 4.1).
    void packet_too_big(Context& context, Seq quoted, uint16_t mtu);
    void unreachable(Seq quoted);

    // From the application.
    // Sends what is queued and then a FIN. Data that is unread, or arrives later, resets instead.
    void close(Context& context);
    void abort(Context& context, Failure why = Failure::aborted);

    void leave_to_splice() { state_ = State::spliced; }

    // In TIME_WAIT: whether a new connection may have this flow, by the peer's SYN or by ours.
    bool yields_to(const Config& config, const TcpHeader& syn) const;
    bool reusable(Time now) const;
    // Ends it without a word to the peer.
    void forget(Failure why = Failure::none);
    // The same, but a TIME_WAIT first sends its last ACK, which may be due in this very round.
    void end(Context& context, Failure why = Failure::none);

    // After a takeover. Sends nothing new until the peer has shown that the log is complete.
    void suspend(const Context& context);
    // Later in the same round. With flush(), it repeats whatever the old primary may have held
    // back, and asks the peer where it stands.
    void resume(Context& context);

    bool is_in_doubt() const { return doubt_.remains(); }

    // For moving to another stack. What is left behind, and the timestamps on the new clock.
    static Connection ended_on(const Flow& flow) {
        Connection ended;
        ended.flow_ = flow;
        return ended;
    }
    void change_clock(Time old_now, Time new_now) {
        origin_.timestamp_offset += origin_.timestamp(old_now) - origin_.timestamp(new_now);
    }

    Time deadline(const Config& config) const;
    void expire(Context& context);
    void flush(Context& context);

    void fields(auto& archive) {
        archive(flow_, origin_, agreement_, sender_, receiver_, state_, failure_, state_timer_,
                syn_sent_at_, last_heard_, last_keep_alive_, recent_timestamp_,
                recent_timestamp_at_, path_mtu_until_, challenges_since_, challenges_, attempts_,
                keep_alive_probes_, orphan_, doubt_);
    }
    // For one that was read from a snapshot.
    void upgrade_from_version_1(const Config& config);
    bool is_sound() const;
    // Whether the segments that the peer was told to send fit this configuration's link.
    bool fits_link(const Config& config) const;

  private:
    // connection_input.cc
    void learn_from_syn(const Context& context, Seq sequence, const TcpHeader& header);
    void receive_in_syn_sent(Context& context, const TcpHeader& header, Slice payload);
    void establish(Context& context, const TcpHeader& header);
    bool passes_paws(const Context& context, const TcpHeader& header) const;
    void receive_reset(Context& context, const TcpHeader& header);
    bool receive_ack(Context& context, const TcpHeader& header, bool bare);
    void receive_data(Context& context, Seq sequence, Slice payload, bool fin);
    void follow_fins(const Context& context);
    std::optional<Duration> echoed_rtt(const Context& context, const TcpHeader& header) const;
    void challenge(Context& context);

    // connection_takeover.cc
    void ask_peer(Context& context);
    std::optional<Seq> echo_in(const TcpHeader& header) const;
    bool echoes_beyond_log(const Context& context, const TcpHeader& header) const;
    bool follows_takeover(const Context& context, const TcpHeader& header) const;
    bool beyond_log(const Context& context, const TcpHeader& header, size_t length) const;
    void reset_beyond_log(Context& context, const TcpHeader& header);
    void settle_doubt(Context& context, const TcpHeader& header, size_t length,
                      bool ends_handshake);
    void wait_for_gap(Context& context, const TcpHeader& header);

    // connection.cc
    Time keep_alive_at(const Config& config) const;
    void expire_state_timer(Context& context);
    TcpHeader make_header(const Context& context) const;
    void send_syn(Context& context);
    void send_empty(Context& context, Seq sequence, uint8_t flags = 0);
    void send_ack(Context& context) { send_empty(context, sender_.next()); }
    // An old sequence number, which the peer must answer (RFC 9293 3.8.4).
    void send_probe(Context& context) { send_empty(context, sender_.unacknowledged() - 1); }

    Flow flow_;
    Origin origin_;
    Agreement agreement_;
    Sender sender_;
    Receiver receiver_;
    State state_ = State::closed;
    Failure failure_ = Failure::none;

    // The handshake's retries, or the end of FIN_WAIT_2 or TIME_WAIT.
    Time state_timer_ = never;
    Time syn_sent_at_ = never;  // `never` once repeated, when an answer no longer times it.
    Time last_heard_{};
    Time last_keep_alive_{};
    Seq recent_timestamp_;  // TS.Recent
    Time recent_timestamp_at_{};
    Time path_mtu_until_ = never;
    Time challenges_since_{};
    uint8_t challenges_ = 0;
    uint8_t attempts_ = 0;
    uint8_t keep_alive_probes_ = 0;
    bool orphan_ = false;
    Doubt doubt_;
};

}  // namespace pawl::tcp
