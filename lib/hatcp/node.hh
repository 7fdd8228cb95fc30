#pragma once

#include <variant>

#include "lib/hatcp/follower.hh"
#include "lib/hatcp/primary.hh"

namespace pawl::hatcp {

// One member of a replication group: exchanges heartbeats, and changes role when told to.
//
// It has one lane for each shard. For each, pass in a batch of input and then call poll(), and call
// it again by next_deadline(). Calls for a lane other than 0 may come from that lane's own thread
// at any time. The roles run on lane 0, so the caller lets only one of all other calls in at once.
class Node {
  public:
    // Fresh randomness for each start of the process.
    struct Entropy {
        Incarnation incarnation;
        Secret::Key seed;
    };

    Node(const NodeConfig& config, const ShardConfig& shard, const Entropy& entropy, Host& host,
         Time now);

    unsigned lanes() const { return group_.lanes.size(); }
    // Nothing means every lane. Any thread may ask.
    std::optional<unsigned> lane_of(Bytes frame) const;

    void receive_frame(unsigned lane, Frame frame, Time now);
    // Decrypts in place.
    void receive_sync(unsigned lane, MutableBytes datagram, Time now);
    void poll(unsigned lane, Time now);
    Time next_deadline(unsigned lane) const;

    // False unless this node is the primary, and is staying so.
    bool submit(const Command& command);
    // Likewise, for one lane alone.
    bool submit_to(unsigned lane, Command command);
    // Tells the group the addresses of this node's host. Returns how many a heartbeat has room for.
    size_t set_host_addresses(std::vector<IpAddress> addresses);
    // Does nothing unless it is among the configured outsiders.
    void note_outsider(const Machine& machine);
    // Returns why not, or nothing once it has begun.
    std::string start_switchover(const SwitchoverRequest& request, Time now);
    void set_peers(std::vector<Endpoint> peers);
    void set_priority(uint16_t priority);

    Role role() const;
    uint64_t epoch() const;
    // Whether the connections would survive the loss of any one node.
    bool is_protected() const;
    bool is_serving() const { return primary() != nullptr && primary()->is_serving(); }
    // Null in the other role.
    const Primary* primary() const { return std::get_if<Primary>(&role_); }
    const Group& group() const { return group_; }
    NodeCounters counters() const;

    // Null on a lane that has no state. Only for a caller that runs every lane itself.
    const Shard* shard(unsigned lane = 0) const {
        return group_.has_shards() ? group_.shard_lane(lane).shard() : nullptr;
    }
    void each_shard(auto visit) const {
        group_.look_at_shards([&](const ShardLane& lane) {
            if (lane.shard() != nullptr) visit(*lane.shard());
        });
    }

  private:
    // In node_messages.cc.
    bool receive_for_group(const ParsedFrame& frame, Time now);
    void receive_heartbeat_frame(Bytes payload, Time now);
    void receive_control(const std::optional<channel::Envelope>& envelope, MutableBytes datagram,
                         channel::Link link, Time now);
    void reject(std::string_view why, Time now);
    void send_heartbeat(Time now);
    void send_plea(Time now);

    void run_role(Time now);
    bool watches_link() const;
    void promote(const Follower::Promotion& promotion, Time now);
    void leave_lead(const Primary::Exit& exit, Time now);
    void watch_successor(Time now);
    void become_empty(const Lane::Failure& failure, Time now);
    uint64_t draw();
    void tell_machines();

    Group group_;
    Secret seed_;
    uint64_t drawn_ = 0;
    std::variant<Follower, Primary> role_;

    Incarnation successor_ = 0;  // Appointed, and not yet known to have announced the address.
    Time role_deadline_{};
    Time next_heartbeat_{};
    Time last_company_;  // When a peer was last audible, or this node started.
    std::vector<uint8_t> last_news_;
    std::vector<Machine> machines_told_;  // To the functions, since this node took the lead.
};

}  // namespace pawl::hatcp
