#include "lib/hatcp/report.hh"

#include <fmt/format.h>

#include "lib/base/json.hh"
#include "lib/hatcp/counter_help.hh"
#include "lib/hatcp/shard_totals.hh"

// Every string in the JSON is Pawl's own, so nothing needs escaping.

namespace pawl::hatcp {
namespace {

using channel::Link;

struct PeerReport {
    std::string address;
    std::string state = "silent";
    std::optional<Role> role{};  // Nothing while it is silent.
    bool in_sync = false;
    uint64_t lag_entries = 0;  // Only a primary knows the lag.
    uint64_t lag_bytes = 0;
};

// The same names in every role.
Metrics list_counters(const NodeCounters& node, const Shard::Counters& shards) {
    Metrics metrics;
    report(metrics, node);
    report(metrics, shards);
    return metrics;
}

Metrics counters_of(const Node& node, const Metrics& host = {}) {
    Metrics metrics = list_counters(node.counters(), ShardTotals::of(node).counters);
    metrics.insert(metrics.end(), host.begin(), host.end());
    return metrics;
}

std::string peer_addresses(const Node& node) {
    std::vector<std::string> addresses;
    for (const Endpoint& peer : node.group().roster.listed()) addresses.push_back(peer.to_string());
    return fmt::format("{}", fmt::join(addresses, " "));
}

bool has_data_link(const Node& node) {
    return node.group().link.state() != LinkState::down;
}

std::string_view witness_state(const Group& group, Time now) {
    if (!group.witness) return "none";
    return group.witness->is_reachable(now) ? "reachable" : "silent";
}

void add_hearing(PeerReport& report, const Group& group, const Peer& peer, Time now) {
    const bool on_sync = group.roster.hears(peer, Link::sync, now);
    const bool on_data = group.roster.hears(peer, Link::data, now);
    if (!on_sync && !on_data) return;
    report.role = peer.status.role;
    report.state = to_string(peer.status.role);
    if (on_sync != on_data) {
        report.state += on_sync ? ", silent on the data link" : ", silent on the sync link";
    }
    if (const std::string_view problem = group.mismatch(peer.status); !problem.empty()) {
        report.state += fmt::format(", with another {}", problem);
    }
}

void add_progress(PeerReport& report, const Node& node, const Peer& peer) {
    if (node.primary() == nullptr) {
        report.in_sync = node.role() == Role::replica && report.role &&
                         report.role != Role::joining && peer.status.view.epoch == node.epoch() &&
                         peer.status.view.includes(node.group().self());
        return;
    }
    for (const Primary::Seat& seat : node.primary()->seats()) {
        if (seat.offer.to != peer.incarnation) continue;
        report.in_sync = seat.stage == Primary::Seat::Stage::in_sync;
        report.lag_entries = seat.report.lag_entries;
        report.lag_bytes = seat.report.backlog;
    }
}

std::vector<PeerReport> report_peers(const Node& node, Time now) {
    const Group& group = node.group();
    std::vector<PeerReport> reports;
    for (const Endpoint& address : group.roster.listed()) {
        PeerReport& report = reports.emplace_back(PeerReport{address.to_string()});
        const auto peer = std::ranges::find(group.peers, address, &Peer::address);
        if (peer == group.peers.end()) continue;
        add_hearing(report, group, *peer, now);
        add_progress(report, node, *peer);
    }
    return reports;
}

std::string peers_json(const std::vector<PeerReport>& peers) {
    std::vector<std::string> objects;
    objects.reserve(peers.size());
    for (const PeerReport& peer : peers) {
        objects.push_back(
            fmt::format(R"({{"address": "{}", "state": "{}", "role": {}, "in_sync": {}, )"
                        R"("lag_entries": {}, "lag_bytes": {}}})",
                        peer.address, peer.state,
                        peer.role ? fmt::format(R"("{}")", to_string(*peer.role)) : "null",
                        peer.in_sync, peer.lag_entries, peer.lag_bytes));
    }
    return fmt::format("[{}]", fmt::join(objects, ", "));
}

// For scripts that expect one peer.
std::string_view state_of_first_heard(const std::vector<PeerReport>& peers) {
    for (const PeerReport& peer : peers) {
        if (peer.role) return peer.state;
    }
    return peers.empty() ? "not configured" : "silent";
}

Protection protection_of(const Node& node) {
    return {to_string(node.role()), node.epoch(), node.is_protected(),
            node.role() == Role::primary && !node.is_protected()};
}

}  // namespace

const Readings<Node>& readings() {
    static const auto all = with_counters<Node>(
        {
            {"role", [](const Node& node) { return to_string(node.role()); }},
            {"protected", &Node::is_protected},
            {"degraded", [](const Node& node) { return protection_of(node).is_degraded; }},
            {"serving", &Node::is_serving},
            {"epoch", &Node::epoch},
            {"switchover", [](const Node& node) { return node.group().switchover; }},
            {"connections", [](const Node& node) { return ShardTotals::of(node).connections; }},
            {"sessions", [](const Node& node) { return ShardTotals::of(node).sessions; }},
            {"peers", peer_addresses},
            {"states", [](const Node& node) { return ShardTotals::of(node).states(); }},
        },
        list_counters({}, {}), [](const Node& node) { return counters_of(node); });
    return all;
}

std::string status_json(const Node& node, const Metrics& host, Time now) {
    const std::vector<PeerReport> peers = report_peers(node, now);
    const std::string more = node.group().lanes[0]->status();
    const std::string members = fmt::format(
        R"("serving": {}, "address": "{}", "shards": {}, "data_link": "{}", "witness": "{}", )"
        R"("peer": {{"state": "{}"}}, "peers": {}, {}{})",
        node.is_serving(), node.group().shard.interface.address.to_string(), node.lanes(),
        has_data_link(node) ? "up" : "down", witness_state(node.group(), now),
        state_of_first_heard(peers), peers_json(peers),
        ShardTotals::of(node).json(node.is_protected()), more.empty() ? more : ", " + more);
    return json_status(protection_of(node), members, counters_of(node, host));
}

void report_service(bool serving, bool has_data_link, std::optional<bool> reaches_witness,
                    Exposition& out) {
    out.gauge("hatcp_serving", "Whether this node answers for the virtual address.", serving);
    out.gauge("hatcp_data_link_up", "Whether this node's data link works.", has_data_link);
    if (reaches_witness) {
        out.gauge("hatcp_witness_reachable", "Whether the witness answers.", *reaches_witness);
    }
}

void report_node(const Node& node, const Metrics& host, Time now, Exposition& out) {
    out.protection(protection_of(node));
    const auto& witness = node.group().witness;
    report_service(node.is_serving(), has_data_link(node),
                   witness ? std::optional(witness->is_reachable(now)) : std::nullopt, out);
    out.gauge("hatcp_shards", "The number of shards.", node.lanes());
    ShardTotals::of(node).report_gauges(out);
    for (const PeerReport& peer : report_peers(node, now)) {
        const auto gauge = [&](std::string_view name, std::string_view help, uint64_t value) {
            out.gauge(name, help, value, {{"peer", peer.address}});
        };
        gauge("hatcp_peer_up", "Whether the peer is heard on either link.", peer.role.has_value());
        gauge("hatcp_peer_in_sync", "Whether the peer is in sync with this node.", peer.in_sync);
        gauge("hatcp_peer_lag_entries", "Log entries that the peer has yet to acknowledge.",
              peer.lag_entries);
        gauge("hatcp_peer_lag_bytes", "Bytes of log that the peer has yet to acknowledge.",
              peer.lag_bytes);
    }
    out.counters("hatcp", counters_of(node, host), counter_help);
}

std::string connection_page_json(const Node& node, std::string_view cursor) {
    return connection_page_json(cursor, node.lanes(),
                                [&](const ShardVisitor& visit) { node.each_shard(visit); });
}

}  // namespace pawl::hatcp
