#include "lib/cluster/seat.hh"

// Moving work between nodes: whole groups by switchover, and single sessions by migration.

namespace pawl::cluster {
namespace {

using Stage = hatcp::Primary::Seat::Stage;

// A node that has just joined shows first that it stays up.
constexpr Duration probation = 500ms;

}  // namespace

void Cluster::give_back_groups(Time now) {
    for (unsigned group = 0; group < groups(); ++group) {
        if (!leads(group)) continue;
        const hatcp::Group& known = node(group)->group();
        for (const hatcp::Primary::Seat& seat : node(group)->primary()->seats()) {
            const auto peer =
                std::ranges::find(known.peers, seat.offer.to, &hatcp::Peer::incarnation);
            if (seat.stage != Stage::in_sync || peer == known.peers.end() ||
                peer->status.priority <= known.priority || now - seat.since < probation) {
                continue;
            }
            if (own_node(group)->start_switchover({.to = peer->address}, now).empty()) break;
        }
    }
}

std::string Cluster::start_standby(bool allow_snapshot, Time now) {
    std::string refusals;
    for (unsigned group = 0; group < groups(); ++group) {
        if (!leads(group)) continue;
        const std::string why = own_node(group)->start_switchover({allow_snapshot}, now);
        if (why.empty()) continue;
        refusals += fmt::format("{}group {}: {}", refusals.empty() ? "" : "; ", group, why);
    }
    if (!refusals.empty()) return refusals;
    standby_ = true;
    for (const auto& seat : seats_) {
        if (seat) seat->node.set_priority(0);
    }
    return {};
}

void Cluster::end_standby() {
    standby_ = false;
    for (const auto& seat : seats_) {
        if (seat) seat->node.set_priority(seat->node.group().config.priority);
    }
}

std::optional<uint16_t> Cluster::lightest_group_of(size_t member) const {
    const Presence* said = presence(member);
    if (said == nullptr || said->leads.empty()) return std::nullopt;
    const auto& lead =
        said->leads[std::ranges::min_element(said->sessions) - said->sessions.begin()];
    return lead.serving && lead.group < groups() ? std::optional(lead.group) : std::nullopt;
}

void Cluster::order(unsigned group, const hatcp::MoveOrder& move) {
    Writer body;
    body(move);
    has_ordered_ |=
        own_node(group)->submit({hatcp::cluster_command::move, std::string(as_text(body.bytes()))});
}

std::string Cluster::start_migration(const MigrationRequest& request) {
    const size_t member = std::ranges::find(config_.members, request.to) - config_.members.begin();
    const std::string name = request.to.to_string();
    if (member == groups()) return name + " is not in CLUSTER";
    if (member == self_) return name + " is this node";
    const auto target = lightest_group_of(member);
    if (!target) return name + " is silent, or serves no group";
    if (is_migrating()) return "a migration is already running";
    if (role() != hatcp::Role::primary) return "this node serves no group";

    uint64_t left = request.count;
    for (unsigned group = 0; group < groups() && left > 0; ++group) {
        if (!leads(group)) continue;
        const uint64_t count = std::min<uint64_t>(left, node(group)->shard()->sessions().size());
        order(group, {*target, count, request.peer});
        if (!request.peer) left -= count;
    }
    return {};
}

bool Cluster::is_migrating() const {
    bool migrating = has_ordered_;
    each_shard([&](const hatcp::Shard& shard) {
        migrating |= shard.migration()->has_order() || shard.migration()->is_in_transit();
    });
    return migrating;
}

// Only the busiest node acts, so that two never fill the same one.
void Cluster::rebalance() {
    const uint64_t own = presence_.load();
    uint64_t total = 0;
    uint64_t nodes = 0;
    std::pair<uint64_t, size_t> lightest{own, self_};
    bool busiest = true;
    for (size_t member = 0; member < groups(); ++member) {
        if (!lightest_group_of(member) || presence(member)->standby) continue;
        const std::pair load(presence(member)->load(), member);
        total += load.first;
        ++nodes;
        lightest = std::min(lightest, load);
        busiest &= load <= std::pair(own, self_);
    }
    const uint64_t mean = total / std::max<uint64_t>(nodes, 1);
    const bool unbalanced = config_.rebalance && !standby_ && busiest && own > mean &&
                            own - lightest.first >= std::max<uint64_t>(2, mean / 5);
    // Twice in a row, since the last move may not show in the heartbeats yet.
    if (!std::exchange(was_unbalanced_, unbalanced) || !unbalanced || is_migrating()) return;
    was_unbalanced_ = false;
    const uint64_t count = std::max<uint64_t>(1, std::min(own - mean, mean - lightest.first));
    if (start_migration({config_.members[lightest.second], count}).empty()) ++counters_.rebalances;
}

}  // namespace pawl::cluster
