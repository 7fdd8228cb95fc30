#include "lib/hatcp/report.hh"

#include <fmt/core.h>

namespace pawl::hatcp {
namespace {

// The same names in every role.
Metrics metrics_of(const NodeCounters& node, const Shard* shard) {
    Metrics metrics;
    report(metrics, node);
    report(metrics, shard != nullptr ? shard->counters() : Shard::Counters{});
    return metrics;
}

size_t connections(const Node& node) {
    return node.shard() != nullptr ? node.shard()->stack().open_count() : 0;
}

size_t sessions(const Node& node) {
    return node.shard() != nullptr ? node.shard()->sessions().size() : 0;
}

std::string states(const Node& node, Time) {
    std::string text;
    for (uint8_t i = 1; i < tcp::state_count; ++i) {
        const size_t count =
            node.shard() != nullptr ? node.shard()->stack().count(tcp::State{i}) : 0;
        text += fmt::format("{} {}\n", to_string(tcp::State{i}), count);
    }
    return text;
}

// Every string in it is Pawl's own, so nothing needs escaping.
std::string status(const Node& node, Time now) {
    const std::string counters = to_json(metrics_of(node.counters(), node.shard()));
    return fmt::format(R"({{"role": "{}", "protected": {}, "epoch": {}, "address": "{}", )"
                       R"("peer": {{"state": "{}"}}, "connections": {}, "sessions": {}, )"
                       R"("counters": {}}})",
                       to_string(node.role()), node.is_protected(), node.epoch(),
                       node.address().to_string(), node.describe_peer(now), connections(node),
                       sessions(node), counters);
}

Reading plain(std::string_view name, auto get) {
    return {name, [get](const Node& node, Time) { return fmt::format("{}", get(node)); }};
}

std::vector<Reading> list_readings() {
    std::vector<Reading> all = {
        plain("role", [](const Node& node) { return to_string(node.role()); }),
        plain("protected", [](const Node& node) { return node.is_protected(); }),
        plain("epoch", [](const Node& node) { return node.epoch(); }),
        plain("connections", connections),
        plain("sessions", sessions),
        {"states", states},
        {"status", status},
    };
    const Metrics names = metrics_of({}, nullptr);
    for (size_t i = 0; i < names.size(); ++i) {
        all.push_back(plain(names[i].name, [i](const Node& node) {
            return metrics_of(node.counters(), node.shard())[i].value;
        }));
    }
    return all;
}

}  // namespace

const std::vector<Reading>& readings() {
    static const std::vector<Reading> all = list_readings();
    return all;
}

}  // namespace pawl::hatcp
