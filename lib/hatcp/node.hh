#pragma once

#include <variant>

#include "lib/hatcp/follower.hh"
#include "lib/hatcp/primary.hh"
#include "lib/net/address_claim.hh"

namespace pawl::hatcp {

// One member of a replication group: exchanges heartbeats and decides which role to play.
// Pass in a batch of input and then call poll(), and call it again by next_deadline().
class Node {
  public:
    // Fresh randomness for each start of the process.
    struct Entropy {
        channel::Incarnation incarnation;
        Secret::Key seed;
    };

    Node(const NodeConfig& config, const ShardConfig& shard, const Entropy& entropy, Host& host,
         Time now);
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;

    void receive_frame(Frame frame, Time now);
    // Decrypts in place.
    void receive_sync(MutableBytes datagram, Time now) {
        receive(datagram, channel::Link::sync, now);
    }
    // False unless this node is the primary.
    bool submit(Command command);
    void poll(Time now);
    Time next_deadline() const;

    Role role() const { return status(Time()).role; }
    uint64_t epoch() const { return status(Time()).epoch; }
    // Whether the connections would survive the loss of either node.
    bool is_protected() const;
    std::string describe_peer(Time now) const;
    // Null on a node that has no state.
    const Shard* shard() const;
    const NodeCounters& counters() const { return group_.counters; }
    const Prefix& address() const { return group_.shard.interface.address; }

  private:
    void receive(MutableBytes datagram, channel::Link link, Time now);
    void receive_heartbeat_frame(Bytes payload, Time now);
    void on_peer_restart(Time now);
    void on_status(const Status& peer, Time now);
    void follow(const Status& peer, Time now);
    void meet_rival(const Status& peer, Time now);
    bool outranks(const Status& peer) const;
    std::string_view mismatch(const Status& peer) const;

    void start_empty(Time now);
    void take_over(std::string_view why, Time now);
    void wait_empty(uint32_t stream, uint64_t epoch);

    Status status(Time now) const;
    void send_heartbeat(bool to_stranger, Time now);
    void complain(std::string_view message, Time now);

    Group group_;
    Secret seed_;
    uint64_t configuration_;
    std::variant<Follower, Primary> role_;
    AddressClaim claim_;
    std::optional<Status> peer_status_;

    uint64_t shards_started_ = 0;
    Time last_linked_{};
    Time next_heartbeat_;
    bool greet_stranger_ = false;
    std::map<std::string, Time, std::less<>> complaints_;
};

}  // namespace pawl::hatcp
