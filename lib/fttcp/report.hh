#pragma once

#include "lib/base/readings.hh"
#include "lib/base/time.hh"
#include "lib/fttcp/counters.hh"

namespace pawl::fttcp {

enum class State : uint8_t {
    standby,     // No server runs. A cold backup stores the log.
    replaying,   // A hot backup.
    recovering,  // The primary, whose server has yet to reach the end of the log.
    live,
    stopped,  // The server has exited by itself.
};

// What operators see of a wrapped server.
struct Report {
    State state = State::standby;
    std::string problem{};
    bool log_held = false;
    uint64_t log_bytes = 0;
    uint64_t log_spilled_bytes = 0;
    uint64_t replay_lag_bytes = 0;
    Duration recovery{};
    Counters counters{};

    static const Readings<Report>& readings();
    // All but the counters, as a JSON object.
    std::string json() const;
    void expose(Exposition& out) const;
};

}  // namespace pawl::fttcp
