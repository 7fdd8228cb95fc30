#include "lib/hatcp/shard_totals.hh"

#include <fmt/core.h>

namespace pawl::hatcp {

void ShardTotals::add(const Shard& shard) {
    add_counters(counters, shard.counters());
    connections += shard.stack().open_count() + shard.accelerator().light_flows().open_count();
    sessions += shard.sessions().size();
    for (uint8_t i = 1; i < tcp::state_count; ++i)
        in_state[i] += shard.stack().count(tcp::State{i}) +
                       shard.accelerator().light_flows().count(tcp::State{i});
}

std::string ShardTotals::states() const {
    std::string text;
    for (uint8_t i = 1; i < tcp::state_count; ++i) {
        text += fmt::format("{} {}\n", to_string(tcp::State{i}), in_state[i]);
    }
    return text;
}

std::string ShardTotals::json(bool is_protected) const {
    const size_t safe = is_protected ? connections : 0;
    return fmt::format(R"("connections": {}, "protected_connections": {}, )"
                       R"("unprotected_connections": {}, "sessions": {})",
                       connections, safe, connections - safe, sessions);
}

void ShardTotals::report_gauges(Exposition& out) const {
    out.gauge("hatcp_connections", "TCP connections, less those in TIME_WAIT.", connections);
    out.gauge("hatcp_sessions", "Sessions of the functions, health checks included.", sessions);
}

}  // namespace pawl::hatcp
