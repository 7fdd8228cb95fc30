#pragma once

#include <numeric>

#include "lib/channel/log_receiver.hh"
#include "lib/channel/log_sender.hh"
#include "lib/channel/roster.hh"
#include "lib/cluster/config.hh"

namespace pawl::cluster {

// What a node says of itself in the cluster's heartbeats.
struct Presence {
    struct Lead {
        uint16_t group = 0;
        bool serving = false;
        uint64_t mandate = 0;

        bool operator==(const Lead&) const = default;
        void fields(auto& archive) { archive(group, serving, mandate); }
    };

    uint64_t layout = 0;  // Nodes that differ in it would deal flows out differently.
    bool standby = false;
    std::vector<Lead> leads{};
    std::vector<uint64_t> sessions{};  // Of each lead.
    std::vector<IpAddress> host_addresses{};

    uint64_t load() const { return std::accumulate(sessions.begin(), sessions.end(), uint64_t{0}); }
    void fields(auto& archive) { archive(layout, standby, leads, sessions, host_addresses); }
};

// Something on its way to whichever node leads a group.
struct Item {
    enum class Kind : uint8_t {
        frame,      // From the data link.
        straggler,  // From another shard, behind its session. It must go into this group's log.
        mail,
        hint,  // For a node, and not a group: frames of the flow in the body belong to `group`.
    };
    struct Label {
        Kind kind{};
        uint16_t group = 0;
        uint8_t ingress = 0;  // The member that took the frame from the link.
        uint8_t hops = 0;

        void fields(auto& archive) { archive(kind, group, ingress, hops); }
    };

    Label label;
    Slice body;
};

// The cluster's own channel: heartbeats, and an ordered stream of items between each two nodes.
class Mesh final : private channel::Wire {
  public:
    struct Counters {
        uint64_t rejected = 0;
        uint64_t retransmits = 0;
    };

    Mesh(const hatcp::NodeConfig& config, const channel::Identity& identity,
         const std::vector<Endpoint>& members, hatcp::Host& host, Time now);
    Mesh(const Mesh&) = delete;
    Mesh& operator=(const Mesh&) = delete;

    // Null for this node, and for one that is silent or has another layout.
    const Presence* presence(size_t member) const;
    // Whether a node is heard that has another layout.
    bool hears_misfit() const;
    // If no node is heard any more, how many went at the last moment. Zero while one is.
    size_t vanished_together(Time now) const;
    // False if the member is not there, or too much is waiting for it.
    bool send(size_t member, Item item);

    // Decrypts in place, and appends the items that are complete.
    void receive(MutableBytes datagram, Time now, std::vector<Item>& items);
    void poll(const Presence& own, Time now);
    Time next_deadline() const;
    const Counters& counters() const { return counters_; }

  private:
    struct Link {
        channel::Incarnation incarnation = 0;
        bool audible = false;
        Presence presence;
        std::unique_ptr<channel::LogSender> sender;
        std::unique_ptr<channel::LogReceiver> receiver;
        uint32_t last_stream_taken = 0;
        std::vector<Item> pending;
        size_t pending_bytes = 0;
    };

    void send_sync(const Endpoint& to, Bytes datagrams, size_t datagram_size) override {
        host_.send_sync(0, to, datagrams, datagram_size);
    }
    bool receive_heartbeat(const channel::Envelope& envelope, MutableBytes datagram, Time now);
    bool receive_log(size_t member, const channel::Envelope& envelope, MutableBytes datagram,
                     Time now, std::vector<Item>& items);
    void transmit(size_t member, Time now);
    void send_heartbeat(const Presence& own, Time now);

    const hatcp::NodeConfig& config_;
    channel::Identity identity_;
    const std::vector<Endpoint>& members_;
    hatcp::Host& host_;
    channel::Roster roster_;
    std::vector<Link> links_;

    Presence last_said_;
    Time next_heartbeat_{};
    uint32_t last_stream_ = 0;
    Counters counters_;
};

}  // namespace pawl::cluster
