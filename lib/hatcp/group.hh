#pragma once

#include <map>

#include "lib/channel/roster.hh"
#include "lib/hatcp/link_check.hh"
#include "lib/hatcp/machines.hh"
#include "lib/hatcp/shard_lane.hh"
#include "lib/hatcp/witness_client.hh"
#include "lib/net/address_claim.hh"

namespace pawl::hatcp {

// Another node of the group, with the last that it said.
struct Peer : channel::Member {
    Status status{};
    std::vector<IpAddress> host_addresses{};
    bool linked = false;  // The sync link works both ways.
    Time linked_at{};
    Time next_offer{};
    uint32_t last_stream_taken = 0;

    std::string label() const { return address.value_or(name).to_string(); }
    channel::Route route(uint32_t stream) const {
        return {incarnation, address.value_or(name), stream};
    }
};

// Keeps apart the groups that share a key. Those of a cluster each give a `part` other than zero.
std::array<uint8_t, 16> group_label(const InterfaceConfig& interface, uint16_t part);

// The part of a node that outlives its changes of role: its lanes, and what it knows of the rest.
class Group {
  public:
    Group(const NodeConfig& node_config, const ShardConfig& shard_config, Incarnation self,
          Host& node_host, Time now);
    Group(const Group&) = delete;
    Group& operator=(const Group&) = delete;

    Incarnation self() const { return identity.self; }
    bool expects_peer() const { return !config.peers.empty(); }
    bool has_company() const { return !std::ranges::all_of(peers, &Peer::silent); }

    void note_status(Incarnation sender, Status status, Time now);
    // Brings the peers and the link's state up to date.
    void refresh(bool watch_link, Time now);
    // Null once another has taken its place.
    Peer* find(Incarnation incarnation);
    Peer* find_audible(Incarnation incarnation);
    // What keeps the peer from running in lockstep with us. Empty if nothing does.
    std::string_view mismatch(const Status& peer) const;
    // The latest view of this lineage that the witness has granted. Of epoch zero if there is none.
    View granted(uint64_t lineage) const { return witness ? witness->granted(lineage) : View{}; }
    // The shortest that any node is set to, since that node's timeout counts on it.
    Duration heartbeat_interval() const;
    // The part of our status that no role decides.
    Status introduction() const;
    // This node, its peers and the witness.
    std::vector<Machine> machines() const;
    // From outside the first lane's poll: has the role run soon.
    void wake_role() {
        attention = true;
        host.wake(0);
    }
    // For troubles that recur with every heartbeat. The messages are a fixed set.
    void complain(std::string_view message, Time now);

    void look_at_lanes(auto visit) const {
        for (const auto& lane : lanes) {
            const std::lock_guard lock(lane->mutex);
            visit(*lane);
        }
    }
    void change_lanes(auto change) {
        unsigned index = 0;
        look_at_lanes([&](Lane& lane) {
            lane.mark_changed();
            host.wake(index++);
            change(lane);
        });
    }
    // The same, where the lanes are shards.
    bool has_shards() const { return !config.make_lane; }
    ShardLane& shard_lane(unsigned index) const { return static_cast<ShardLane&>(*lanes[index]); }
    void look_at_shards(auto visit) const {
        if (has_shards()) look_at_lanes([&](Lane& lane) { visit(static_cast<ShardLane&>(lane)); });
    }
    void change_shards(auto change) {
        if (has_shards()) change_lanes([&](Lane& lane) { change(static_cast<ShardLane&>(lane)); });
    }

    const NodeConfig config;
    const ShardConfig shard;
    const channel::Identity identity;
    Host& host;

    std::atomic<bool> attention = true;  // The role has something to look at.
    std::vector<std::unique_ptr<Lane>> lanes;
    channel::Roster roster;
    std::vector<Peer> peers;
    LinkCheck link;
    AddressClaim claim;
    std::optional<WitnessClient> witness;

    uint16_t priority;
    std::vector<IpAddress> host_addresses;
    std::vector<Machine> outsiders;
    NodeCounters counters;
    uint32_t last_stream = 0;
    bool heartbeat_due = false;
    bool peer_appeared = false;       // A new one, or one that was silent. The primary clears it.
    std::string switchover = "idle";  // Or running, done, or failed with the reason.

  private:
    void forgive_pause(Time now);
    void refresh_link(bool watch, Time now);
    void check_peer(Peer& peer, Time now);

    uint64_t configuration_;
    std::map<std::string, Time, std::less<>> complaints_;
};

}  // namespace pawl::hatcp
