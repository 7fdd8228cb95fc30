#include "lib/hatcp/node.hh"

#include <fmt/core.h>

// A node's changes of role, and what its operator asks of it.

namespace pawl::hatcp {
namespace {

using Kind = Follower::Promotion::Kind;

// The kernel does not know which shard a SYN is for, so all of them take the first one's keys.
void restart_offloads(ShardLane& lane, std::optional<Secret::Key>& root) {
    const acceltcp::Accelerator& accelerator = lane.shard()->accelerator();
    if (!root) root = accelerator.cookie_root();
    if (!accelerator.needs_restart()) return;
    lane.writer().add_command({acceltcp::command::restart, std::string(as_text(*root))});
}

}  // namespace

Node::Node(const NodeConfig& config, const ShardConfig& shard, const Entropy& entropy, Host& host,
           Time now)
    : group_(config, shard, entropy.incarnation, host, now),
      seed_(entropy.seed),
      role_(std::in_place_type<Follower>, group_, draw()),
      last_company_(now) {
    for (const Endpoint& outsider : config.outsiders) group_.outsiders.push_back({outsider});
}

uint64_t Node::draw() {
    return seed_.hash(Secret::Use::random, {}, drawn_++);
}

void Node::poll(unsigned lane, Time now) {
    Lane& own = *group_.lanes[lane];
    const auto poll_lane = [&](bool only_if_due) {
        const std::lock_guard lock(own.mutex);
        if (!only_if_due || own.next_deadline() <= now) own.poll(now);
    };
    poll_lane(false);
    if (lane != 0 || (now < role_deadline_ && !group_.attention)) return;
    group_.attention = false;
    run_role(now);
    poll_lane(true);
}

Time Node::next_deadline(unsigned lane) const {
    if (lane == 0 && group_.attention) return {};
    const std::lock_guard lock(group_.lanes[lane]->mutex);
    return std::min(group_.lanes[lane]->next_deadline(), lane == 0 ? role_deadline_ : never);
}

void Node::run_role(Time now) {
    std::visit([&](auto& role) { role.listen(now); }, role_);
    group_.refresh(watches_link(), now);
    if (group_.has_company()) last_company_ = now;
    watch_successor(now);

    if (auto* follower = std::get_if<Follower>(&role_)) {
        if (const auto promotion = follower->poll(now)) promote(*promotion, now);
    }
    if (auto* leader = std::get_if<Primary>(&role_)) {
        if (const auto exit = leader->poll(now)) leave_lead(*exit, now);
    }
    tell_machines();

    role_deadline_ = std::visit([](const auto& role) { return role.next_deadline(); }, role_);
    if (!group_.expects_peer()) return;
    send_heartbeat(now);
    if (group_.witness) send_plea(now);
    role_deadline_ = std::min({role_deadline_, next_heartbeat_, group_.roster.next_deadline(),
                               group_.link.next_deadline(),
                               group_.witness ? group_.witness->next_deadline() : never});
}

// A node that is alone has nobody to leave the work to, and so serves whatever its link's state.
bool Node::watches_link() const {
    if (primary() != nullptr) return !primary()->view().voters.empty();
    return role() == Role::replica || group_.has_company();
}

void Node::promote(const Follower::Promotion& promotion, Time now) {
    if (group_.switchover == "running")
        group_.switchover = fmt::format("failed: {}", promotion.why);
    const Lane::Lead lead{draw(),
                          role_.emplace<Primary>(group_, promotion.view, now).voter_routes(),
                          promotion.kind == Kind::switchover};
    size_t connections = 0;
    std::optional<Secret::Key> cookie_root;
    try {
        group_.change_lanes([&](Lane& lane) {
            if (promotion.kind != Kind::empty_start) {
                lane.lead(lead, now);
                connections += lane.connections();
                return;
            }
            Secret::Key key{};
            store<uint64_t>(key, 0, draw());
            store<uint64_t>(key, 8, draw());
            lane.start_empty(Secret(key), lead.author, now);
        });
        group_.change_shards([&](ShardLane& lane) { restart_offloads(lane, cookie_root); });
    } catch (const DecodeError& error) {
        ++group_.counters.divergences;
        group_.host.log(
            fmt::format("this replica has diverged ({}), and cannot take over", error.what()));
        return become_empty(group_.lanes[0]->failure(), now);
    }

    const std::string_view alone =
        group_.config.strict ? "unprotected, and so stopped," : "running unprotected";
    if (promotion.kind == Kind::empty_start) {
        group_.host.log(
            group_.expects_peer()
                ? fmt::format(
                      "nobody serves the address: now the primary, {} until a replica joins", alone)
                : "no peer is configured: now the primary, and unprotected");
        return;
    }
    ++(lead.planned ? group_.counters.switchovers : group_.counters.takeovers);
    group_.host.log(fmt::format("{}: took over {} connections, and {} in epoch {}",
                                lead.planned ? "the primary has handed over" : promotion.why,
                                connections, lead.voters.empty() ? alone : "going on",
                                promotion.view.epoch));
}

void Node::leave_lead(const Primary::Exit& exit, Time now) {
    if (!exit.next) return become_empty(exit.failure, now);
    ++group_.counters.switchovers;
    successor_ = exit.next->leader;
    group_.change_shards([&](ShardLane& lane) { lane.hand_over(successor_, now); });
    role_.emplace<Follower>(group_, draw(), *exit.next, now);
}

void Node::watch_successor(Time now) {
    const Peer* peer = group_.find(successor_);
    if (peer == nullptr || peer->status.role != Role::primary ||
        peer->status.view.confirmed != peer->status.view.epoch) {
        return;
    }
    successor_ = 0;
    group_.change_shards([&](ShardLane& lane) { lane.expect_no_more(now); });
}

void Node::become_empty(const Lane::Failure& failure, Time now) {
    group_.change_lanes([](Lane& lane) { lane.wipe(); });
    group_.claim.probe_from(now + group_.config.timeout);
    if (failure.is_final) {
        role_.emplace<Follower>(group_, draw(), View(primary()->view()), failure);
    } else {
        role_.emplace<Follower>(group_, draw());
    }
}

bool Node::submit(const Command& command) {
    if (primary() == nullptr || primary()->is_handing_over()) return false;
    group_.change_shards([&](ShardLane& lane) { lane.writer().add_command(command); });
    return true;
}

bool Node::submit_to(unsigned lane, Command command) {
    if (primary() == nullptr || primary()->is_handing_over()) return false;
    const std::lock_guard lock(group_.lanes[lane]->mutex);
    group_.shard_lane(lane).writer().add_command(std::move(command));
    group_.host.wake(lane);
    return true;
}

size_t Node::set_host_addresses(std::vector<IpAddress> addresses) {
    constexpr int rest_of_heartbeat = 512;
    const size_t room = std::clamp((group_.shard.interface.mtu - rest_of_heartbeat) / 16, 4, 48);
    addresses.resize(std::min(addresses.size(), room));
    group_.host_addresses = std::move(addresses);
    group_.wake_role();
    return room;
}

void Node::note_outsider(const Machine& machine) {
    const auto known = std::ranges::find(group_.outsiders, machine.sync, &Machine::sync);
    if (known == group_.outsiders.end() || *known == machine) return;
    *known = machine;
    group_.attention = true;
}

void Node::tell_machines() {
    if (primary() == nullptr) return machines_told_.clear();
    const std::vector<Service>& services = group_.shard.services;
    if (std::ranges::none_of(services, &Service::watches_machines)) return;
    std::vector<Machine> machines = group_.machines();
    if (machines == machines_told_) return;
    for (size_t index = 0; index < services.size(); ++index) {
        if (!services[index].watches_machines) continue;
        if (!submit({static_cast<uint16_t>(index), machines_command(machines)})) return;
    }
    machines_told_ = std::move(machines);
}

std::string Node::start_switchover(const SwitchoverRequest& request, Time now) {
    auto* leader = std::get_if<Primary>(&role_);
    if (leader == nullptr) return "this node is not the primary";
    return leader->start_switchover(request, now);
}

void Node::set_peers(std::vector<Endpoint> peers) {
    group_.roster.set_listed(std::move(peers));
    group_.heartbeat_due = true;
    group_.wake_role();
}

void Node::set_priority(uint16_t priority) {
    group_.priority = priority;
    group_.wake_role();
}

Role Node::role() const {
    if (primary() != nullptr) return Role::primary;
    return std::get<Follower>(role_).in_sync() ? Role::replica : Role::joining;
}

uint64_t Node::epoch() const {
    return std::visit([](const auto& role) { return role.view().epoch; }, role_);
}

bool Node::is_protected() const {
    if (primary() != nullptr) return primary()->is_protected();
    return role() == Role::replica && group_.link.state() != LinkState::down;
}

NodeCounters Node::counters() const {
    NodeCounters sum = group_.counters;
    group_.look_at_lanes([&](Lane& lane) { add_counters(sum, lane.counters()); });
    return sum;
}

}  // namespace pawl::hatcp
