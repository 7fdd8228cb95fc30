#include "lib/cluster/report.hh"

#include <fmt/format.h>

#include "lib/base/json.hh"
#include "lib/hatcp/counter_help.hh"
#include "lib/hatcp/shard_totals.hh"

// Every string in the JSON is Pawl's own, so nothing needs escaping.

namespace pawl::cluster {
namespace {

using hatcp::Node;
using hatcp::Role;
using hatcp::ShardTotals;

struct GroupReport {
    std::optional<size_t> leader;  // Nothing while no node is heard to lead it.
    bool serving = false;
    uint64_t sessions = 0;
    std::optional<Role> role{};  // This node's. Nothing if it is no member.
    std::optional<uint64_t> epoch{};
    std::optional<bool> is_protected{};  // Only its primary and its replicas know.
};

struct MemberReport {
    std::string address;
    std::string_view state = "silent";
    size_t groups = 0;
    uint64_t sessions = 0;
};

GroupReport report_group(const Cluster& cluster, unsigned group) {
    GroupReport report;
    if (const auto leader = cluster.leader_of(group))
        report = {leader->member, leader->serving, leader->sessions};
    const Node* node = cluster.node(group);
    if (node == nullptr) return report;
    report.role = node->role();
    if (node->role() != Role::joining) {
        report.epoch = node->epoch();
        report.is_protected = node->is_protected();
    }
    // A spare hears the primary too.
    for (const hatcp::Peer& peer : node->group().peers) {
        if (report.epoch || peer.silent || peer.status.role != Role::primary) continue;
        report.epoch = peer.status.view.epoch;
        report.is_protected = !peer.status.view.voters.empty();
    }
    return report;
}

MemberReport report_member(const Cluster& cluster, size_t member) {
    MemberReport report{cluster.config().members[member].to_string()};
    const Presence* said = cluster.presence(member);
    if (said == nullptr) return report;
    report.state = said->standby ? "standby" : "up";
    report.groups = said->leads.size();
    report.sessions = said->load();
    return report;
}

Metrics list_counters(const hatcp::NodeCounters& node, const hatcp::Shard::Counters& shards,
                      const Cluster::Counters& cluster, const hatcp::Migration::Counters& moves,
                      const lacp::Port::Counters& port) {
    Metrics metrics;
    report(metrics, node);
    report(metrics, shards);
    report(metrics, cluster);
    report(metrics, moves);
    report(metrics, port);
    return metrics;
}

Metrics counters_of(const Member& member, const Metrics& host = {}) {
    const Cluster& cluster = member.cluster();
    hatcp::Migration::Counters moves;
    cluster.each_shard(
        [&](const hatcp::Shard& shard) { add_counters(moves, shard.migration()->counters()); });
    Metrics metrics = list_counters(
        cluster.node_counters(), ShardTotals::of(cluster).counters, cluster.counters(), moves,
        member.port() != nullptr ? member.port()->counters() : lacp::Port::Counters());
    metrics.insert(metrics.end(), host.begin(), host.end());
    return metrics;
}

// It rises whenever that of any group does, while the node hears them all.
uint64_t epoch(const Member& member) {
    uint64_t sum = 0;
    for (unsigned group = 0; group < member.cluster().groups(); ++group) {
        sum += report_group(member.cluster(), group).epoch.value_or(0);
    }
    return sum;
}

std::string switchover(const Member& member) {
    const Cluster& cluster = member.cluster();
    if (!cluster.is_standby()) return "idle";
    std::string state = "done";
    for (unsigned group = 0; group < cluster.groups(); ++group) {
        if (!cluster.leads(group)) continue;
        const Node& node = *cluster.node(group);
        if (node.primary()->is_handing_over()) return "running";
        const std::string& last = node.group().switchover;
        state = last.starts_with("failed")
                    ? fmt::format("{}, in group {}", last, group)
                    : fmt::format("failed: this node leads group {} again", group);
    }
    return state;
}

std::string migration_json(const Member& member) {
    constexpr std::array states = {"idle", "running", "done", "interrupted"};
    const Member::Move& move = member.last_move();
    return fmt::format(R"({{"state": "{}", "moved": {}, "unmovable": {}, "refused": {}}})",
                       states[static_cast<size_t>(move.state)], move.moved, move.unmovable,
                       move.refused);
}

std::string_view lacp_state(const Member& member) {
    return member.port() != nullptr ? to_string(member.port()->stage()) : "off";
}

std::string lacp_json(const Member& member) {
    std::string text = fmt::format(R"({{"state": "{}")", lacp_state(member));
    const auto add = [&](std::string_view end, const lacp::PortInfo& port) {
        text += fmt::format(R"(, "{0}system": "{1}", "{0}key": {2}, "{0}port": {3})", end,
                            pawl::to_string(port.system), port.key, port.port);
    };
    if (const lacp::Port* port = member.port()) {
        add("", port->actor());
        if (port->partner() != nullptr) add("partner_", *port->partner());
    }
    return text + "}";
}

std::string or_null(const auto& value) {
    return value ? fmt::format("{}", *value) : "null";
}

// There are as many members as groups.
std::string json_array(const Member& member, auto object) {
    std::vector<std::string> objects;
    for (unsigned index = 0; index < member.cluster().groups(); ++index) {
        objects.push_back(object(member.cluster(), index));
    }
    return fmt::format("[{}]", fmt::join(objects, ", "));
}

std::string groups_json(const Member& member) {
    return json_array(member, [](const Cluster& cluster, unsigned index) {
        const GroupReport group = report_group(cluster, index);
        const auto& members = cluster.config().members;
        return fmt::format(
            R"({{"group": {}, "leader": {}, "serving": {}, "epoch": {}, "protected": {}, )"
            R"("sessions": {}, "role": "{}"}})",
            index, group.leader ? '"' + members[*group.leader].to_string() + '"' : "null",
            group.serving, or_null(group.epoch), or_null(group.is_protected), group.sessions,
            group.role ? to_string(*group.role) : "none");
    });
}

std::string members_json(const Member& member) {
    return json_array(member, [](const Cluster& cluster, unsigned index) {
        const MemberReport one = report_member(cluster, index);
        return fmt::format(R"({{"address": "{}", "state": "{}", "groups": {}, "sessions": {}}})",
                           one.address, one.state, one.groups, one.sessions);
    });
}

std::string peer_addresses(const Member& member) {
    const Cluster& cluster = member.cluster();
    std::vector<std::string> addresses;
    for (size_t index = 0; index < cluster.groups(); ++index) {
        if (index != cluster.self()) addresses.push_back(report_member(cluster, index).address);
    }
    return fmt::format("{}", fmt::join(addresses, " "));
}

Protection protection_of(const Member& member) {
    const Cluster& cluster = member.cluster();
    return {to_string(cluster.role()), epoch(member), cluster.is_protected(),
            cluster.role() == Role::primary && !cluster.is_protected()};
}

void report_groups(const Cluster& cluster, Exposition& out) {
    for (unsigned index = 0; index < cluster.groups(); ++index) {
        const GroupReport group = report_group(cluster, index);
        const auto gauge = [&](std::string_view name, std::string_view help, uint64_t value) {
            out.gauge(name, help, value, {{"group", std::to_string(index)}});
        };
        gauge("hatcp_group_led", "Whether this node leads the group.", cluster.leads(index));
        gauge("hatcp_group_serving", "Whether any node serves the group.", group.serving);
        gauge("hatcp_group_sessions", "The group's sessions.", group.sessions);
        if (!group.epoch || !group.is_protected) continue;
        gauge("hatcp_group_epoch", "The group's epoch.", *group.epoch);
        gauge("hatcp_group_protected", "Whether the group has a replica.", *group.is_protected);
    }
}

void report_members(const Cluster& cluster, Exposition& out) {
    for (size_t index = 0; index < cluster.groups(); ++index) {
        const MemberReport member = report_member(cluster, index);
        const auto gauge = [&](std::string_view name, std::string_view help, uint64_t value) {
            out.gauge(name, help, value, {{"member", member.address}});
        };
        gauge("hatcp_member_up", "Whether the member is heard.", member.state != "silent");
        gauge("hatcp_member_standby", "Whether the member is on standby.",
              member.state == "standby");
        gauge("hatcp_member_groups", "Groups that the member leads.", member.groups);
        gauge("hatcp_member_sessions", "Sessions that the member serves.", member.sessions);
    }
}

}  // namespace

const Readings<Member>& readings() {
    static const auto all = with_counters<Member>(
        {
            {"role", [](const Member& of) { return to_string(of.cluster().role()); }},
            {"protected", [](const Member& of) { return of.cluster().is_protected(); }},
            {"degraded", [](const Member& of) { return protection_of(of).is_degraded; }},
            {"serving", &Member::is_serving},
            {"epoch", epoch},
            {"connections",
             [](const Member& of) { return ShardTotals::of(of.cluster()).connections; }},
            {"sessions", [](const Member& of) { return ShardTotals::of(of.cluster()).sessions; }},
            {"states", [](const Member& of) { return ShardTotals::of(of.cluster()).states(); }},
            {"rebalance", [](const Member& of) { return of.cluster().config().rebalance; }},
            {"lacp", lacp_state},
            {"switchover", switchover},
            {"migrate", migration_json},
            {"peers", peer_addresses},
            {"groups", groups_json},
            {"members", members_json},
        },
        list_counters({}, {}, {}, {}, {}), [](const Member& of) { return counters_of(of); });
    return all;
}

std::string status_json(const Member& member, const Metrics& host, Time now) {
    const Cluster& cluster = member.cluster();
    const std::optional<bool> witness = member.reaches_witness(now);
    const std::string_view heard = witness.value_or(false) ? "reachable" : "silent";
    const std::string members = fmt::format(
        R"("serving": {}, "address": "{}", "member": "{}", "state": "{}", "rebalancing": "{}", )"
        R"("data_link": "{}", "sync_link": "{}", "witness": "{}", {}, "lacp": {}, )"
        R"("members": {}, "groups": {})",
        member.is_serving(), member.interface().address.to_string(),
        report_member(cluster, cluster.self()).address, cluster.is_standby() ? "standby" : "up",
        cluster.config().rebalance ? "on" : "off", member.has_data_link() ? "up" : "down",
        cluster.is_cut_off() ? "down" : "up", witness ? heard : "none",
        ShardTotals::of(cluster).json(cluster.is_protected()), lacp_json(member),
        members_json(member), groups_json(member));
    return json_status(protection_of(member), members, counters_of(member, host));
}

void report_node(const Member& member, const Metrics& host, Time now, Exposition& out) {
    const Cluster& cluster = member.cluster();
    out.protection(protection_of(member));
    hatcp::report_service(member.is_serving(), member.has_data_link(), member.reaches_witness(now),
                          out);
    ShardTotals::of(cluster).report_gauges(out);
    out.gauge("hatcp_cut_off", "Whether this node takes its sync link to have failed.",
              cluster.is_cut_off());
    if (member.port() != nullptr) {
        out.gauge("hatcp_lacp_partner_heard", "Whether the switch speaks LACP to this node.",
                  member.port()->partner() != nullptr);
        out.gauge("hatcp_lacp_in_bond", "Whether this node's port collects and distributes.",
                  member.port()->stage() == lacp::Port::Stage::distributing);
    }
    report_groups(cluster, out);
    report_members(cluster, out);
    out.counters("hatcp", counters_of(member, host), hatcp::counter_help);
}

std::string connection_page_json(const Member& member, std::string_view cursor) {
    const Cluster& cluster = member.cluster();
    return hatcp::connection_page_json(cursor, cluster.groups(),
                                       [&](const auto& visit) { cluster.each_shard(visit); });
}

}  // namespace pawl::cluster
