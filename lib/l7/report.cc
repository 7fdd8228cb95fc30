#include "lib/l7/report.hh"

#include <fmt/core.h>

namespace pawl::l7 {

std::string_view Report::Row::state() const {
    if (!is_listed) return "removed";
    if (is_draining) return "draining";
    return is_healthy ? "active" : "down";
}

Report::Row& Report::row_for(const Endpoint& endpoint) {
    return rows_.try_emplace(key_of(endpoint), Row{endpoint}).first->second;
}

void Report::add(const Shared& shard) {
    add_counters(counters_, shard.counters);
    clients_ += shard.clients;
    for (const auto& [key, backend] : shard.directory.backends()) {
        Row& row = row_for(backend.endpoint);
        row.is_listed = true;
        row.is_draining = backend.is_draining;
        row.is_healthy = row.is_healthy && backend.is_healthy;
        row.chosen += backend.chosen;
    }
    for (const auto& [key, load] : shard.loads.all()) row_for(load.backend).load += load.count;

    if (!routes_.empty()) return;  // Every shard has the same.
    for (const Route& route : shard.directory.routes()) {
        routes_ += route.name() + '=';
        for (const Endpoint& member : route.members) routes_ += member.to_string() + ',';
        if (!route.members.empty()) routes_.pop_back();
        routes_ += '\n';
    }
}

Metrics Report::counters() const {
    return values_of(counters_);
}

std::string Report::backends() const {
    std::string text;
    for (const auto& [key, row] : rows_) {
        text += fmt::format("{} {} {} {}\n", row.endpoint.to_string(), row.state(), row.load,
                            row.chosen);
    }
    return text;
}

void Report::expose(Exposition& out) const {
    out.counters("l7", counters(), counter_help);
    out.gauge("l7_clients", "Clients connected.", clients_);
    for (const auto& [key, row] : rows_) {
        const std::string name = row.endpoint.to_string();
        const Exposition::Labels labels = {{"backend", name}};
        out.gauge("l7_backend_load", "Requests and tunnels under way.", row.load, labels);
        if (!row.is_listed) continue;
        out.gauge("l7_backend_up", "1 if it passes its health checks.", row.is_healthy, labels);
        out.gauge("l7_backend_draining", "1 if it is draining.", row.is_draining, labels);
        out.counter("l7_backend_chosen", "Times that it was chosen.", row.chosen, labels);
    }
}

}  // namespace pawl::l7
