#pragma once

#include "lib/middlebox/deadline.hh"
#include "lib/nat/settings.hh"
#include "lib/state/upkeep.hh"

namespace pawl::nat {

// Half of a session: the record for one direction, under the flow as it arrives. Each half has all
// that a packet needs, so an established flow costs one look-up, and a change writes both.
struct Half {
    Socket source;  // As the packet leaves.
    Socket destination;
    [[gnu::packed]] uint32_t deadline = 0;
    uint8_t output = 0;
    uint8_t twin_output = 0;
    bool is_reply = false;
    middlebox::TcpTracker tcp{};
    uint8_t datagrams = 0;  // Counts up to a stream, if streams have a timeout of their own.

    Flow result(const Flow& flow) const { return {source, destination, flow.protocol}; }
    Half twin(const Flow& flow) const;  // It is kept under result(flow).reversed().
    bool operator==(const Half&) const = default;
};

// The sessions of one rewriter.
class Sessions {
  public:
    Sessions(const std::string& name, size_t capacity, const Timeouts& timeouts)
        : halves_(name, 2 * capacity), timeouts_(timeouts) {}

    // It may have expired.
    std::optional<Half> get(state::Transaction& transaction, const Flow& flow) const {
        return transaction.get(halves_, flow);
    }
    bool has_room(const state::Transaction& transaction) const {
        return transaction.has_room(halves_, 2);
    }
    // Takes note of a packet, with its TCP flags. A half without a deadline begins a session.
    void renew(state::Transaction& transaction, const Flow& flow, const Half& half,
               uint8_t flags) const;
    void erase(state::Transaction& transaction, const Flow& flow, const Half& half) const;

    // Calls end(transaction, flow, half) for some of the sessions that have expired.
    void sweep(state::Upkeep& upkeep, auto end) {
        const auto is_stale = [now = upkeep.seconds()](const Flow&, const Half& half) {
            return !half.is_reply && middlebox::has_expired(half.deadline, now);
        };
        sweeper_.step(upkeep, halves_, is_stale, end);
    }

    // A socket that talks to itself through a hairpin has a session of one half.
    size_t size(const state::Store& store) const { return (store.size(halves_) + 1) / 2; }
    void scan(state::Store& store, auto visit) const { store.scan(halves_, visit); }

  private:
    uint32_t observe(Half& half, uint8_t protocol, uint8_t flags) const;

    state::Table<Flow, Half> halves_;
    Timeouts timeouts_;
    state::Sweeper<Flow, Half> sweeper_;
};

}  // namespace pawl::nat
