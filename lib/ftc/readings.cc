#include "lib/ftc/readings.hh"

#include <fmt/core.h>

#include "lib/base/json.hh"

namespace pawl::ftc {
namespace {

constexpr auto helps = std::to_array<Exposition::Help>({
    {"admitted", "Packets that entered at this node's edges."},
    {"transactions", "Transactions committed."},
    {"wounds", "Transactions that gave way to an older one, and ran again."},
    {"logs_written", "Logs of this node's middlebox."},
    {"logs_replicated", "Logs of other nodes' middleboxes."},
    {"logs_held", "Logs that had to wait for an earlier one."},
    {"logs_refused", "Duplicate logs, and logs too far ahead."},
    {"logs_resent", "Logs sent again for the next node."},
    {"logs_discarded", "Logs that a recovery took back."},
    {"requests", "Requests for lost logs."},
    {"propagating", "Frames sent for their trailer alone."},
    {"idle_drops", "Packets that came while this node was not serving."},
    {"forged_drops", "Ring frames that came in at an edge."},
    {"foreign_drops", "Frames on the ring's link that were not from a neighbour."},
    {"damaged_drops", "Ring frames with a wrong tag, version or layout."},
    {"stale_drops", "Ring frames of another epoch."},
    {"too_long_drops", "Packets beyond the MTU."},
    {"table_full_drops", "Packets whose transaction found a table full."},
    {"log_full_drops", "Packets that found the log full or the ring congested."},
    {"error_drops", "Packets whose transaction threw, or wrote too much."},
});

Protection protection_of(const Sighting& seen) {
    const Node::Status& status = seen.status;
    const Shape& shape = seen.node.config().shape;
    const std::string_view running = status.position < shape.middleboxes ? "primary" : "replica";
    const bool is_protected = status.is_confirmed && shape.failures > 0;
    return {status.phase == Phase::running ? running : "joining", status.epoch, is_protected,
            !is_protected && status.phase != Phase::spare};
}

std::string position(const Sighting& seen) {
    return seen.status.position ? std::to_string(*seen.status.position) : "";
}

std::string status_json(const Sighting& seen) {
    const Shape& shape = seen.node.config().shape;
    const std::string members = fmt::format(
        R"("state": "{}", "position": {}, "middleboxes": {}, "failures": {}, "logs": {})",
        to_string(seen.status.phase), seen.status.position ? position(seen) : "null",
        shape.middleboxes, shape.failures, seen.status.logs);
    Metrics counters = seen.node.metrics();
    counters.insert(counters.end(), seen.host.begin(), seen.host.end());
    return json_status(protection_of(seen), members, counters);
}

std::string digests(const Sighting& seen) {
    std::string text;
    for (unsigned group = 0; group < seen.node.config().shape.middleboxes; ++group) {
        if (const auto store = seen.node.store(group)) {
            text += fmt::format("{} {:016x} {}\n", group, store->digest(), store->records());
        }
    }
    return text;
}

}  // namespace

Sighting::Sighting(Node& seen, Time now, Metrics of_host)
    : node(seen), status(seen.status(now)), host(std::move(of_host)) {}

const Readings<Sighting>& readings() {
    static const auto all = with_counters<Sighting>(
        {
            {"role", [](const Sighting& of) { return protection_of(of).role; }},
            {"protected",
             [](const Sighting& of) { return protection_of(of).is_protected == true; }},
            {"degraded", [](const Sighting& of) { return protection_of(of).is_degraded; }},
            {"position", position},
            {"state", [](const Sighting& of) { return to_string(of.status.phase); }},
            {"epoch", [](const Sighting& of) { return of.status.epoch; }},
            {"logs", [](const Sighting& of) { return of.status.logs; }},
            {"digests", digests},
            {"status", status_json},
        },
        values_of(Counters()), [](const Sighting& of) { return of.node.metrics(); });
    return all;
}

void report_node(const Sighting& seen, Exposition& out) {
    Node& node = seen.node;
    const Node::Status& status = seen.status;
    const Shape& shape = node.config().shape;
    out.protection(protection_of(seen));
    for (const Phase phase :
         {Phase::spare, Phase::fenced, Phase::fetching, Phase::ready, Phase::running}) {
        out.gauge("ftc_state", "1 for the node's present state.", phase == status.phase,
                  {{"state", to_string(phase)}});
    }
    if (status.position) out.gauge("ftc_position", "The place in the ring.", *status.position);
    out.gauge("ftc_tolerated_failures", "How many nodes may die at once.", shape.failures);
    out.gauge("ftc_pending_logs", "Logs that are not yet known to be safe.", status.logs);
    for (unsigned group = 0; group < shape.middleboxes; ++group) {
        if (const auto store = node.store(group)) {
            out.gauge("ftc_records", "Records in this node's copy of a middlebox's state.",
                      store->records(), {{"middlebox", std::to_string(group)}});
        }
    }
    out.counters("ftc", node.metrics(), helps);
}

}  // namespace pawl::ftc
