#include "lib/fttcp/report.hh"

#include <fmt/core.h>

#include "lib/base/json.hh"

namespace pawl::fttcp {
namespace {

std::string_view name_of(State state) {
    constexpr std::array names = {"standby", "replaying", "recovering", "live", "stopped"};
    return names.at(static_cast<size_t>(state));
}

}  // namespace

const Readings<Report>& Report::readings() {
    static const auto all = with_counters<Report>(
        {
            {"state", [](const Report& of) { return name_of(of.state); }},
            {"problem", &Report::problem},
            {"log_held", &Report::log_held},
            {"log_bytes", &Report::log_bytes},
            {"log_spilled_bytes", &Report::log_spilled_bytes},
            {"replay_lag_bytes", &Report::replay_lag_bytes},
            {"recovery_us", [](const Report& of) { return of.recovery.count(); }},
        },
        values_of(Counters()), [](const Report& of) { return values_of(of.counters); });
    return all;
}

std::string Report::json() const {
    return fmt::format(R"({{"state": "{}", "problem": {}, "log_held": {}, "log_bytes": {}, )"
                       R"("log_spilled_bytes": {}, "replay_lag_bytes": {}}})",
                       name_of(state), problem.empty() ? "null" : json_string(problem), log_held,
                       log_bytes, log_spilled_bytes, replay_lag_bytes);
}

void Report::expose(Exposition& out) const {
    out.gauge("fttcp_live", "Whether this node's server is the one that serves.",
              state == State::live);
    out.gauge("fttcp_unfit", "Whether this node has found that it cannot be a backup.",
              !problem.empty());
    out.gauge("fttcp_log_held", "Whether this node has the log from its start.", log_held);
    out.gauge("fttcp_log_bytes", "The size of the log that this node holds.", log_bytes);
    out.gauge("fttcp_log_spilled_bytes", "How much of that is on disk.", log_spilled_bytes);
    out.gauge("fttcp_replay_lag_bytes", "How much of it a takeover would have to replay.",
              replay_lag_bytes);
    out.counters("fttcp", values_of(counters), counter_help);
}

}  // namespace pawl::fttcp
