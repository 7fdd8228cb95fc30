#pragma once

#include "lib/cluster/hints.hh"
#include "lib/cluster/mesh.hh"
#include "lib/hatcp/node.hh"

namespace pawl::cluster {

// Which sessions to move from this node, and where to.
struct MigrationRequest {
    Endpoint to;  // A member.
    uint64_t count = UINT64_MAX;
    std::optional<Endpoint> peer{};  // Only the session with a connection to this address and port.
};

// One of several nodes that share an address. Flows hash to replication groups of one shard each.
// This node is the primary of some, and a replica or a spare of others. It passes each frame to the
// node that leads the frame's group.
//
// It is driven like a Node, but all from one thread. Its lanes are only its UDP ports: frames go to
// lane 0, and a poll() of that lane serves them all. The host sees frames on lane 0 alone.
class Cluster {
  public:
    struct Counters {
        uint64_t frames_passed = 0;    // To another node.
        uint64_t frames_detoured = 0;  // Reached a group that their connection had left.
        uint64_t pass_drops = 0;       // No node led the group, or too much was waiting for it.
        uint64_t rebalances = 0;

        void each(auto visit) {
            visit("frames_passed", frames_passed);
            visit("frames_detoured", frames_detoured);
            visit("pass_drops", pass_drops);
            visit("rebalances", rebalances);
        }
    };

    struct Leader {
        size_t member = 0;
        bool serving = false;
        uint64_t sessions = 0;
    };

    // Sets the shard's placement itself. The shard's limits are for the whole cluster.
    Cluster(const hatcp::NodeConfig& node, ClusterConfig config, hatcp::ShardConfig shard,
            const hatcp::Node::Entropy& entropy, hatcp::Host& host, Time now);
    Cluster(const Cluster&) = delete;
    Cluster& operator=(const Cluster&) = delete;
    ~Cluster();

    void receive_frame(unsigned lane, Frame frame, Time now);
    // Decrypts in place.
    void receive_sync(unsigned lane, MutableBytes datagram, Time now);
    void poll(unsigned lane, Time now);
    Time next_deadline(unsigned lane) const;

    // Reaches the function in every group. False unless this node serves one.
    bool submit(const hatcp::Command& command);
    // The answer to a question that the host was asked on this lane.
    bool submit_to(unsigned lane, hatcp::Command command);
    size_t set_host_addresses(const std::vector<IpAddress>& addresses);
    // These two return why not, or nothing once it has begun.
    std::string start_migration(const MigrationRequest& request);
    // Hands over every group, and takes none back until end_standby().
    std::string start_standby(bool allow_snapshot, Time now);
    void end_standby();
    void set_rebalance(bool on) { config_.rebalance = on; }

    // Whether sessions are still leaving, or have yet to arrive.
    bool is_migrating() const;
    // It takes its own sync link to have failed, serves nothing, and should leave the bond.
    bool is_cut_off() const { return cut_off_; }
    bool is_standby() const { return standby_; }
    const ClusterConfig& config() const { return config_; }
    size_t self() const { return self_; }
    unsigned groups() const { return config_.members.size(); }
    // Null for a group that this node is no member of, which happens with more than four nodes.
    const hatcp::Node* node(unsigned group) const;
    bool leads(unsigned group) const;
    // With what it says of the group. Nothing while no member is heard to lead it.
    std::optional<Leader> leader_of(unsigned group) const;
    // Of any member. Null while it is silent.
    const Presence* presence(size_t member) const {
        return member == self_ ? &presence_ : mesh_.presence(member);
    }
    // Whether a node is heard that has other settings, and so is not one of this cluster.
    bool hears_misfit() const { return mesh_.hears_misfit(); }
    // `primary` if it leads any group, and else `replica` if it is in sync with any.
    hatcp::Role role() const;
    // Whether every group has a primary, and those that this node leads are protected.
    bool is_protected() const;
    // The shards of the groups that it leads.
    void each_shard(auto visit) const {
        for (unsigned group = 0; group < groups(); ++group) {
            if (leads(group)) node(group)->each_shard(visit);
        }
    }
    const Counters& counters() const { return counters_; }
    // Summed over the groups, with the cluster's own channel and input.
    hatcp::NodeCounters node_counters() const;

  private:
    class Seat;

    hatcp::Node* own_node(unsigned group);
    Presence describe() const;
    void find_leaders();
    void check_sync_link(Time now);
    void introduce_outsiders();
    void send_frame(unsigned group, Frame frame);

    // In cluster_routing.cc.
    void route_frame(const ParsedFrame& parsed, Slice frame, Time now);
    void route_inbox(Time now);
    void route(Item item, Time now);
    void deliver(Item item, hatcp::Node& to, Time now);
    void send_hint(size_t member, const Flow& flow, uint16_t group);
    void take_hint(const Flow& flow, uint16_t group);

    // In cluster_balance.cc.
    void give_back_groups(Time now);
    void rebalance();
    std::optional<uint16_t> lightest_group_of(size_t member) const;
    void order(unsigned group, const hatcp::MoveOrder& move);

    hatcp::NodeConfig node_config_;
    ClusterConfig config_;
    hatcp::ShardConfig shard_;
    hatcp::Host& host_;
    size_t self_;
    uint64_t layout_;

    Mesh mesh_;
    std::vector<std::unique_ptr<Seat>> seats_;
    std::vector<std::optional<size_t>> leaders_;
    Presence presence_;
    Hints hints_;
    std::vector<Item> inbox_;  // From other nodes, and from this node's own shards.

    bool cut_off_ = false;
    bool standby_ = false;
    bool has_ordered_ = false;  // And the shard has yet to execute it.
    bool was_unbalanced_ = false;
    bool heard_misfit_ = false;
    Time next_review_{};
    Counters counters_;
    hatcp::NodeCounters input_counters_;
};

}  // namespace pawl::cluster
