#include "lib/cluster/cluster.hh"

#include "lib/cluster/seat.hh"
#include "lib/hatcp/admission.hh"

namespace pawl::cluster {
namespace {

using hatcp::Node;
using hatcp::Role;

constexpr Duration review_interval = 500ms;
constexpr uint16_t mesh_label = UINT16_MAX;

hatcp::ShardConfig clustered(hatcp::ShardConfig shard, const hatcp::NodeConfig& node,
                             const ClusterConfig& config) {
    shard.placement = {0, static_cast<uint16_t>(config.members.size()),
                       channel::derive_seed(node.key, "placement")};
    shard.clustered = true;
    return shard;
}

uint64_t layout_of(const ClusterConfig& config) {
    Writer out;
    out(config.members, config.bonded);
    return fast_hash(out.bytes(), 0);
}

// A group's members follow its preferred primary round the ring, in falling order of priority.
std::optional<hatcp::NodeConfig> config_in(unsigned group, hatcp::NodeConfig node,
                                           const ClusterConfig& cluster) {
    const size_t count = std::min(cluster.members.size(), hatcp::max_replicas + 1);
    const Endpoint self = node.sync;
    node.peers.clear();
    node.replicas = cluster.replicas;
    for (size_t rank = 0; rank < cluster.members.size(); ++rank) {
        const Endpoint& member = cluster.members[(group + rank) % cluster.members.size()];
        const Endpoint port{member.address, static_cast<uint16_t>(member.port + 1 + group)};
        if (rank >= count) {
            node.outsiders.push_back(member);
        } else if (member != self) {
            node.peers.push_back(port);
        } else {
            node.sync = port;
            node.priority = 100 * (count - rank);
        }
    }
    return node.peers.size() < count ? std::optional(node) : std::nullopt;
}

}  // namespace

Cluster::Cluster(const hatcp::NodeConfig& node, ClusterConfig config, hatcp::ShardConfig shard,
                 const Node::Entropy& entropy, hatcp::Host& host, Time now)
    : node_config_(node),
      config_(std::move(config)),
      shard_(clustered(std::move(shard), node, config_)),
      host_(host),
      self_(std::ranges::find(config_.members, node.sync) - config_.members.begin()),
      layout_(layout_of(config_)),
      mesh_(node_config_,
            {node.key, hatcp::group_label(shard_.interface, mesh_label), entropy.incarnation},
            config_.members, host, now),
      seats_(groups()),
      leaders_(groups()) {
    const Secret seed(entropy.seed);
    for (unsigned group = 0; group < groups(); ++group) {
        const auto own = config_in(group, node, config_);
        if (!own) continue;
        hatcp::ShardConfig part = shard_;
        part.placement.index = group;
        // Each has an incarnation of its own, since pleas to the witness are keyed by that alone.
        const auto draw = [&](uint64_t nth) {
            return seed.hash(Secret::Use::random, {}, 3 * group + nth);
        };
        Node::Entropy drawn{draw(0) | 1, {}};
        store<uint64_t>(drawn.seed, 0, draw(1));
        store<uint64_t>(drawn.seed, 8, draw(2));
        seats_[group] = std::make_unique<Seat>(*this, group, *own, part, drawn, now);
    }
    presence_ = describe();
}

Cluster::~Cluster() = default;

const Node* Cluster::node(unsigned group) const {
    return seats_[group] ? &seats_[group]->node : nullptr;
}

Node* Cluster::own_node(unsigned group) {
    if (!seats_[group]) return nullptr;
    seats_[group]->has_input = true;
    return &seats_[group]->node;
}

bool Cluster::leads(unsigned group) const {
    return node(group) != nullptr && node(group)->primary() != nullptr;
}

void Cluster::receive_frame(unsigned, Frame frame, Time now) {
    const ParsedFrame parsed(frame.data.bytes());
    // Without a bond, every node gets each broadcast.
    if (!config_.bonded && !is_unicast(parsed.ethernet.destination) && leaders_[0] != self_) return;
    if (!hatcp::admit(parsed, frame.offload, shard_.interface, input_counters_,
                      shard_.is_transparent()))
        return;
    route_frame(parsed, std::move(frame.data), now);
}

void Cluster::receive_sync(unsigned lane, MutableBytes datagram, Time now) {
    if (lane == 0) return mesh_.receive(datagram, now, inbox_);
    if (Node* to = own_node(lane - 1)) to->receive_sync(0, datagram, now);
}

void Cluster::send_frame(unsigned group, Frame frame) {
    if (auto parcel = hatcp::Parcel::unwrap(frame)) {
        const bool is_mail = parcel->kind == hatcp::Parcel::Kind::mail;
        inbox_.push_back({{is_mail ? Item::Kind::mail : Item::Kind::straggler, parcel->to},
                          std::move(parcel->body)});
        return;
    }
    // The switch must go on finding the virtual MAC at one port.
    if (!config_.bonded && group != 0) {
        std::ranges::copy(node_config_.own_mac, &frame.data.writable()[sizeof(MacAddress)]);
    }
    host_.send_frame(0, std::move(frame));
}

void Cluster::poll(unsigned, Time now) {
    find_leaders();
    route_inbox(now);
    if (now >= next_review_) {
        next_review_ = now + review_interval;
        give_back_groups(now);
        rebalance();
        introduce_outsiders();
    }
    // What is for other nodes leaves before this one's own work.
    mesh_.poll(presence_, now);
    check_sync_link(now);
    for (const auto& seat : seats_) {
        if (!seat) continue;
        if (std::exchange(seat->has_input, false) || seat->node.next_deadline(0) <= now) {
            seat->node.poll(0, now);
        }
    }
    has_ordered_ = false;
    presence_ = describe();
    find_leaders();
    route_inbox(now);
    mesh_.poll(presence_, now);
    if (std::exchange(heard_misfit_, mesh_.hears_misfit()) != heard_misfit_ && heard_misfit_) {
        host_.log("a node has another CLUSTER or LACP setting, and is given no frames");
    }
}

Time Cluster::next_deadline(unsigned lane) const {
    if (lane != 0) return never;
    if (!inbox_.empty()) return {};
    Time first = std::min(mesh_.next_deadline(), next_review_);
    for (const auto& seat : seats_) {
        if (seat) first = std::min(first, seat->has_input ? Time() : seat->node.next_deadline(0));
    }
    return first;
}

// Without a witness it is a guess: more nodes have vanished at once than could safely have died.
void Cluster::check_sync_link(Time now) {
    const size_t vanished = mesh_.vanished_together(now);
    const auto& witness = node(self_)->group().witness;
    const bool cut_off =
        witness ? vanished > 0 && witness->is_overdue(now) : vanished > config_.replicas;
    if (std::exchange(cut_off_, cut_off) == cut_off) return;
    host_.log(cut_off ? "all other nodes fell silent at once: serving nothing until one is heard"
                      : "the other nodes can be reached again");
}

Presence Cluster::describe() const {
    Presence own{layout_, standby_};
    own.host_addresses = node(self_)->group().host_addresses;
    for (unsigned group = 0; group < groups(); ++group) {
        if (!leads(group)) continue;
        const Node& led = *node(group);
        own.leads.push_back(
            {static_cast<uint16_t>(group), led.is_serving(), led.primary()->view().mandate()});
        own.sessions.push_back(led.shard()->sessions().size());
    }
    return own;
}

// With no claim the last leader stays, since in a switchover it passes frames on to its successor.
void Cluster::find_leaders() {
    std::array<std::optional<std::pair<bool, uint64_t>>, max_members> best{};
    for (size_t member = 0; member < groups(); ++member) {
        const Presence* said = presence(member);
        if (said == nullptr) continue;
        for (const Presence::Lead& lead : said->leads) {
            const std::pair rank(lead.serving, lead.mandate);
            if (lead.group >= groups() || best[lead.group] >= rank) continue;
            best[lead.group] = rank;
            leaders_[lead.group] = member;
        }
    }
}

std::optional<Cluster::Leader> Cluster::leader_of(unsigned group) const {
    const std::optional<size_t> member = leaders_[group];
    const Presence* said = member ? presence(*member) : nullptr;
    if (said == nullptr) return std::nullopt;
    const auto lead = std::ranges::find(said->leads, group, &Presence::Lead::group);
    if (lead == said->leads.end()) return std::nullopt;
    return Leader{*member, lead->serving, said->sessions[lead - said->leads.begin()]};
}

bool Cluster::submit(const hatcp::Command& command) {
    Writer body;
    body(command);
    for (unsigned group = 0; group < groups(); ++group) {
        if (leads(group) && node(group)->is_serving() &&
            own_node(group)->submit(
                {hatcp::cluster_command::broadcast, std::string(as_text(body.bytes()))})) {
            return true;
        }
    }
    return false;
}

bool Cluster::submit_to(unsigned lane, hatcp::Command command) {
    Node* to = own_node(lane - 1);
    return to != nullptr && to->submit_to(0, std::move(command));
}

size_t Cluster::set_host_addresses(const std::vector<IpAddress>& addresses) {
    size_t room = 0;
    for (const auto& seat : seats_) {
        if (seat) room = seat->node.set_host_addresses(addresses);
    }
    return room;
}

// A group's own heartbeats tell it only of its members' hosts.
void Cluster::introduce_outsiders() {
    for (size_t member = 0; member < groups(); ++member) {
        const Presence* said = presence(member);
        for (const auto& seat : seats_) {
            if (!seat || said == nullptr) continue;
            seat->node.note_outsider({config_.members[member], said->host_addresses});
        }
    }
}

Role Cluster::role() const {
    Role highest = Role::joining;
    for (const auto& seat : seats_) {
        if (seat) highest = std::max(highest, seat->node.role());
    }
    return highest;
}

bool Cluster::is_protected() const {
    for (unsigned group = 0; group < groups(); ++group) {
        if (!leader_of(group) || (leads(group) && !node(group)->is_protected())) return false;
    }
    return role() != Role::joining;
}

hatcp::NodeCounters Cluster::node_counters() const {
    hatcp::NodeCounters sum = input_counters_;
    sum.sync_rejected += mesh_.counters().rejected;
    sum.sync_retransmits += mesh_.counters().retransmits;
    for (const auto& seat : seats_) {
        if (seat) add_counters(sum, seat->node.counters());
    }
    return sum;
}

}  // namespace pawl::cluster
