#pragma once

#include "lib/acceltcp/rule.h"
#include "lib/fttcp/counters.hh"
#include "lib/fttcp/outstream.hh"
#include "lib/fttcp/server.hh"
#include "lib/tcp/instream.hh"

namespace pawl::fttcp {

// Something to do once the log is stable up to the moment when it arose.
struct Output {
    enum class Kind : uint8_t {
        segment,     // The server's, with `position` as its kernel's ACK.
        kernel_ack,  // The kernel has acknowledged up to `position`.
        stable,      // The instream is in the log up to `position`.
        ack,         // The client is owed an ACK, whether or not it says anything new.
    };

    Kind kind;
    ConnectionId id = 0;
    uint64_t position = 0;
    TcpHeader header{};
    Slice payload{};
};

// What a connection works with.
struct Context {
    const Settings& settings;
    Counters& counters;
    SegmentSink& kernel;
    SegmentSink& wire;
    const InterfaceConfig& interface;

    Time now{};         // This node's.
    Duration offset{};  // How far the log's clock is ahead of that.
    bool is_live = false;
    std::vector<Output> outputs{};

    Time log_time() const { return now + offset; }
};

// One connection, between the client and the server's kernel. Inside, all numbers are those that
// the client sees. A kernel that took the connection over has others, which a splice translates.
//
// On a backup the log stands in for the client: the kernel is given the instream, and told that the
// client has whatever the log says.
class Connection {
  public:
    // For a client's SYN, which receive() must then be given.
    Connection(ConnectionId id, const Flow& flow, const TcpHeader& syn);
    // For the log's.
    Connection(ConnectionId id, const Handshake& handshake);

    // While live. A snooped segment is old, and so no answer to the takeover.
    void receive(Context& context, const TcpHeader& header, Slice payload, bool snooped = false);
    void lower_path_mtu(Seq quoted, uint16_t mtu);
    void release(Context& context, Output& output);
    bool has_news() const { return has_news_; }
    Progress take_progress(std::vector<Slice>& payload);

    // These three throw Unfit if the server's output is not the log's.
    void receive_from_kernel(Context& context, const TcpHeader& header, Slice payload);
    void replay(Context& context, const Progress& progress, std::span<Slice> payload);
    void go_live(Context& context);

    // Opens it on a kernel that does not know it.
    void spoof(Context& context);
    // Takes it from the kernel, and tells the client nothing.
    void withdraw(Context& context);
    // Whether the kernel or the client has yet to take something. nudge() then repeats it.
    bool is_waiting() const;
    void nudge(Context& context);
    // Draws a RST from a kernel that has given the connection up in silence.
    void probe_kernel(Context& context);

    ConnectionId id() const { return id_; }
    const Flow& flow() const { return handshake_.flow; }
    const Standing& standing() const { return standing_; }
    bool is_logged() const { return is_logged_; }
    bool is_repeated_by(const TcpHeader& syn) const {
        return syn.sequence == handshake_.client_start;
    }
    bool is_in_kernel() const { return kernel_ == Kernel::opening || kernel_ == Kernel::open; }
    bool is_opening() const { return kernel_ == Kernel::opening; }
    // Whether the kernel, too, has come to the end that the log has.
    bool has_played_out() const;
    bool expects_output() const { return kernel_ != Kernel::gone && replayed_.expects_more(); }
    size_t queued() const { return courier_.queued(); }

  private:
    // No duplicate outlives this, and no clock comes half round in it.
    static constexpr Duration paws_lifetime = 4min;

    enum class Kernel : uint8_t { absent, opening, open, gone };

    // The client's side, in connection_client.cc.
    void receive_reset(Context& context, Seq sequence);
    bool is_old_duplicate(const Context& context, const TcpHeader& header) const;
    bool take_acknowledgment(Context& context, const TcpHeader& header, bool snooped);
    bool take_payload(Context& context, int64_t position, Slice payload, bool fin);
    void acknowledge(Context& context);
    void send(Context& context, TcpHeader header, Bytes payload = {});
    void send_syn_ack(Context& context);
    void reset_client(Context& context);
    void resend(Context& context);
    void repeat_withheld(Context& context);
    void probe_client(Context& context);
    uint64_t first_window() const;
    void hold(Context& context, Output output) const;
    void advance_ack(const Context& context, uint64_t kernel_ack);
    uint64_t edge() const { return std::max(standing_.offered, courier_.edge()); }

    // The kernel's side, in connection_kernel.cc.
    void send_syn(Context& context) const;
    void reset_kernel_for(Context& context, const TcpHeader& header) const;
    void receive_syn_ack(Context& context, const TcpHeader& header);
    void take_output(Context& context, TcpHeader header, Slice payload);
    void take_new_bytes(Context& context, Slice bytes, bool fin);
    void verify(Context& context);
    bool withhold_unverified();
    void set_time_shift(const Context& context);
    void tell_kernel(Context& context, bool even_if_empty, const TcpHeader* from_client = nullptr);
    TcpHeader header_for_kernel(const Context& context, uint64_t position) const;
    void send_to_kernel(Context& context, const TcpHeader& header, Bytes payload = {}) const;
    uint64_t acked_for_kernel(const Context& context) const;
    [[noreturn]] void diverge(std::string_view how) const;

    ConnectionId id_;
    Handshake handshake_;
    Standing standing_;
    bool is_logged_ = false;  // Its handshake is in the log, or on its way there.
    bool has_news_ = false;
    bool has_new_handshake_ = false;
    std::vector<Slice> new_payload_;
    std::vector<Check> new_checks_;

    tcp::Reassembly reassembly_;
    std::optional<uint64_t> fin_at_;
    uint64_t stable_ = 0;
    uint64_t announced_ = 0;  // The ACK that the client has been sent,
    uint64_t announced_edge_ = 0;
    uint64_t released_ = 0;  // and the outstream.
    Seq last_timestamp_;
    Time paws_until_{};  // While the client's timestamp is recent enough to judge others by.
    uint16_t path_mss_ = UINT16_MAX;

    Kernel kernel_ = Kernel::absent;
    pawl_stream client_{};
    pawl_stream server_{};
    tcp::Courier courier_;
    uint64_t acked_when_nudged_ = UINT64_MAX;
    uint64_t kernel_sent_ = 0;
    bool kernel_fin_ = false;
    Seq kernel_clock_;  // Its timestamp at this node's time zero,
    Seq kernel_time_;   // and its latest.

    // After a takeover.
    Outstream replayed_;
    bool awaits_answer_ = false;
    uint64_t resent_ = 0;  // The kernel believes that it has sent from here to resend_end_.
    uint64_t resend_end_ = 0;
    uint64_t resend_window_ = 0;
    // The kernel was told that the client has this much, so repeating it is left to the wrapper.
    uint64_t withheld_ = 0;
    uint32_t stalls_ = 0;  // Nudges since the client last acknowledged something.
};

}  // namespace pawl::fttcp
