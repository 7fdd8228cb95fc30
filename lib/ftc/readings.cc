#include "lib/ftc/readings.hh"

#include <fmt/core.h>

namespace pawl::ftc {
namespace {

std::string_view role(const Node::Status& status, const Shape& shape) {
    if (status.phase != Phase::running) return "joining";
    return status.position < shape.middleboxes ? "primary" : "replica";
}

bool is_protected(const Node::Status& status, const Shape& shape) {
    return status.is_confirmed && shape.failures > 0;
}

std::string position(const Node::Status& status, const Shape&) {
    return status.position ? std::to_string(*status.position) : "";
}

// Every string in it is Pawl's own, so nothing needs escaping.
std::string json_status(Node& node, Time now) {
    const Node::Status status = node.status(now);
    const Shape& shape = node.config().shape;
    return fmt::format(
        R"({{"role": "{}", "state": "{}", "protected": {}, "epoch": {}, "position": {}, )"
        R"("middleboxes": {}, "failures": {}, "logs": {}, "counters": {}}})",
        role(status, shape), to_string(status.phase), is_protected(status, shape), status.epoch,
        status.position ? position(status, shape) : "null", shape.middleboxes, shape.failures,
        status.logs, to_json(node.metrics()));
}

std::string digests(Node& node, Time) {
    std::string text;
    for (unsigned group = 0; group < node.config().shape.middleboxes; ++group) {
        if (const auto store = node.store(group)) {
            text += fmt::format("{} {:016x} {}\n", group, store->digest(), store->records());
        }
    }
    return text;
}

Reading of_status(std::string_view name, auto get) {
    return {name, [get](Node& node, Time now) {
                return fmt::format("{}", get(node.status(now), node.config().shape));
            }};
}

std::vector<Reading> list_readings() {
    std::vector<Reading> all = {
        of_status("role", role),
        of_status("protected", is_protected),
        of_status("position", position),
        of_status("state", [](const Node::Status& now, Shape) { return to_string(now.phase); }),
        of_status("epoch", [](const Node::Status& now, Shape) { return now.epoch; }),
        of_status("logs", [](const Node::Status& now, Shape) { return now.logs; }),
        {"digests", digests},
        {"status", json_status},
    };
    Metrics names;
    report(names, Counters{});
    for (size_t i = 0; i < names.size(); ++i) {
        all.push_back({names[i].name,
                       [i](Node& node, Time) { return std::to_string(node.metrics()[i].value); }});
    }
    return all;
}

}  // namespace

const std::vector<Reading>& readings() {
    static const std::vector<Reading> all = list_readings();
    return all;
}

}  // namespace pawl::ftc
