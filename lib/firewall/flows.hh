#pragma once

#include "lib/firewall/side.hh"
#include "lib/middlebox/tcp_tracker.hh"
#include "lib/net/ip_view.hh"
#include "lib/state/upkeep.hh"

namespace pawl::firewall {

// In seconds.
struct Timeouts {
    middlebox::TcpTimeouts tcp;
    uint32_t udp = 300;  // RFC 4787 REQ-5. Also for protocols that have no timeout here.
    uint32_t icmp = 60;  // RFC 5508 REQ-2.
    // For a flow that has had no answer, while the table is over three quarters full.
    uint32_t crowded = 10;
};

// The same for both directions of a flow.
struct FlowKey {
    // The packet's transport header must be sound, or be 8 bytes that an ICMP error quotes.
    // Nothing for ICMP that is neither a request nor a reply.
    static std::optional<FlowKey> of(Side from, const IpView& ip);

    IpAddress inside;
    IpAddress outside;
    // For ICMP, the identifier on the side that asks, and the request's type on the other.
    uint16_t inside_port = 0;
    uint16_t outside_port = 0;
    uint8_t protocol = 0;
    uint8_t version = 0;
    uint8_t asked_from_outside = 0;  // For ICMP.
    uint8_t unused = 0;
};

// It says nothing of the rule that allowed the flow, and so outlives a change of rules.
struct FlowState {
    uint32_t deadline = 0;
    middlebox::TcpTracker tcp{};
    Side opener = Side::inside;
    uint8_t answered = 0;
    uint8_t unused = 0;

    bool operator==(const FlowState&) const = default;
};

// The flows that the rules have allowed.
class Flows {
  public:
    Flows() = default;
    Flows(std::string_view table_name, size_t capacity, const Timeouts& timeouts)
        : table_(table_name, capacity), timeouts_(timeouts) {}

    // Nothing if it has expired.
    std::optional<FlowState> find(state::Transaction& transaction, const FlowKey& key) const;
    bool has_room_for(state::Transaction& transaction, const FlowKey& key) const {
        return transaction.has_room(table_) || transaction.get(table_, key);
    }
    // Takes account of a packet. Most packets change nothing, and then nothing is written.
    void update(state::Transaction& transaction, const FlowKey& key, const FlowState& before,
                Side from, const IpView& ip) const;

    void sweep(state::Upkeep& upkeep);
    // False if it must be called again to finish.
    bool flush(state::Upkeep& upkeep) const;
    size_t size(const state::Store& store) const { return store.size(table_); }
    // A line for each flow, up to `most`.
    std::string report(state::Store& store, size_t most) const;

  private:
    uint32_t timeout(const state::Transaction& transaction, const FlowKey& key,
                     const FlowState& flow) const;

    state::Table<FlowKey, FlowState> table_;
    state::Sweeper<FlowKey, FlowState> sweeper_;
    Timeouts timeouts_;
};

}  // namespace pawl::firewall
