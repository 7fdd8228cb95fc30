#pragma once

#include <algorithm>
#include <cstdint>

#include "lib/base/time.hh"

namespace pawl::tcp {

enum class CongestionControl : uint8_t { cubic, new_reno };

// What an operator may set. It is the same on every node of a group.
struct Config {
    uint16_t mss = 1460;  // Over IPv4: see mss_for().
    bool segmentation_offload = true;
    bool timestamps = true;
    bool sack = true;
    CongestionControl congestion_control = CongestionControl::cubic;

    // A connection's buffers follow its rate, up to these.
    uint32_t receive_buffer = 4 << 20;
    uint32_t send_buffer = 4 << 20;
    // Past this much payload in all buffers together, each shrinks to `starved_buffer`.
    uint64_t memory = uint64_t{1} << 30;

    uint32_t max_connections = 1 << 20;  // Then SYNs are dropped and connect() fails.
    uint32_t max_half_open = 4096;       // Then SYNs are answered with cookies.
    uint32_t max_time_wait = 1 << 18;    // Then connections skip TIME_WAIT.

    Duration keep_alive = 5min;  // Silence before the first probe. Zero turns probes off.

    // How many of the flows that a snapshot claims are worth room before they have come.
    size_t plausible_flows(size_t claimed) const {
        return std::min(claimed, size_t{max_connections} + max_time_wait);
    }

    void fields(auto& archive) {
        archive(mss, segmentation_offload, timestamps, sack, congestion_control, receive_buffer,
                send_buffer, memory, max_connections, max_half_open, max_time_wait, keep_alive);
    }
};

inline constexpr uint32_t initial_buffer = 128 << 10;
inline constexpr uint32_t starved_buffer = 16 << 10;

inline constexpr uint16_t default_mss = 536;  // RFC 9293 3.7.1
inline constexpr uint16_t min_mss = 88;       // Leaves room for payload behind any options.
// The largest packet, less the largest headers that we write.
inline constexpr uint32_t max_burst = 65535 - 40 - 60;

inline constexpr Duration initial_rto = 1s;  // RFC 6298 2.1
inline constexpr Duration min_rto = 200ms;   // As Linux; RFC 6298 2.4 suggests a second.
inline constexpr Duration max_rto = 60s;     // RFC 6298 2.5
inline constexpr uint8_t max_syn_retries = 5;
inline constexpr uint8_t max_retries = 15;  // About eight minutes (RFC 9293 3.8.3).

inline constexpr Duration ack_delay = 40ms;  // RFC 9293 3.8.6.3 allows half a second.
inline constexpr Duration time_wait_duration = 60s;
// Long enough for the timestamp clock to tick, so that PAWS tells two connections apart.
inline constexpr Duration reuse_delay = 10ms;
inline constexpr Duration linger_for_duplicates = 2s;
inline constexpr Duration orphan_fin_wait = 60s;
inline constexpr Duration keep_alive_interval = 15s;
inline constexpr uint8_t max_keep_alive_probes = 5;

}  // namespace pawl::tcp
