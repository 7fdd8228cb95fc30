#pragma once

#include "lib/middlebox/deadline.hh"
#include "lib/middlebox/side.hh"
#include "lib/middlebox/tcp_tracker.hh"
#include "lib/net/ip_view.hh"
#include "lib/state/transaction.hh"

namespace pawl::middlebox {

// In seconds.
struct FlowTimeouts {
    TcpTimeouts tcp;
    uint32_t udp = 300;  // RFC 4787 REQ-5. Also for protocols that have no timeout here.
    uint32_t icmp = 60;  // RFC 5508 REQ-2.
    // While the table is over three quarters full, for a flow that has had no answer or has not
    // finished its handshake. A flood then leaves room for others.
    uint32_t crowded = 10;
};

// The part of a flow's record that says how long to keep it.
struct FlowLife {
    // Takes account of a packet whose transport header is sound, in a flow that is kept in `table`.
    // Returns whether this has changed, which most packets do not make it do.
    bool observe(const state::Transaction& transaction, const state::RawTable& table,
                 const FlowTimeouts& timeouts, Side from, const IpView& ip);
    // Whether the packet belongs to this flow, and not to a later one with the same ports.
    bool goes_on_with(const IpView& ip, uint32_t now) const {
        return !has_expired(deadline, now) &&
               !(tcp.is_over() && TcpTracker::is_opening(TcpTracker::flags_of(ip.transport)));
    }
    const char* phase_name(uint8_t protocol) const;

    bool operator==(const FlowLife&) const = default;

    uint32_t deadline = 0;
    TcpTracker tcp{};
    Side opener = Side::inside;
    uint8_t answered = 0;
    uint8_t unused = 0;
};

}  // namespace pawl::middlebox
