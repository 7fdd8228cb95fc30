#pragma once

#include "lib/middlebox/flow_life.hh"
#include "lib/state/upkeep.hh"

namespace pawl::firewall {

using middlebox::FlowLife;
using middlebox::FlowTimeouts;
using middlebox::Side;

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

// The flows that the rules have allowed. A record does not say which rule that was, and so it
// outlives a change of rules.
class Flows {
  public:
    Flows() = default;
    Flows(std::string_view table_name, size_t capacity, const FlowTimeouts& timeouts)
        : table_(table_name, capacity), timeouts_(timeouts) {}

    // Nothing if it has expired.
    std::optional<FlowLife> find(state::Transaction& transaction, const FlowKey& key) const;
    bool has_room_for(state::Transaction& transaction, const FlowKey& key) const {
        return transaction.has_room(table_) || transaction.get(table_, key);
    }
    // Takes account of a packet. Most packets change nothing, and then nothing is written.
    void update(state::Transaction& transaction, const FlowKey& key, FlowLife flow, Side from,
                const IpView& ip) const;

    void sweep(state::Upkeep& upkeep);
    // False if it must be called again to finish.
    bool flush(state::Upkeep& upkeep) const;
    size_t size(const state::Store& store) const { return store.size(table_); }
    std::string report(state::Store& store) const;

  private:
    state::Table<FlowKey, FlowLife> table_;
    state::Sweeper<FlowKey, FlowLife> sweeper_;
    FlowTimeouts timeouts_;
};

}  // namespace pawl::firewall
