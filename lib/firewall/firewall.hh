#pragma once

#include "lib/firewall/flows.hh"
#include "lib/firewall/rules.hh"

namespace pawl::firewall {

// FTCFirewall's manual page says what each means.
struct Settings {
    bool stateful = true;
    bool replies = true;
    bool midstream = true;
    bool discovery = true;
    bool non_ip = false;
    size_t capacity = 1 << 21;
    FlowTimeouts timeouts{};
};

// Packets that this node dropped, by reason.
struct Drops {
    std::atomic<uint64_t> denied = 0;
    std::atomic<uint64_t> malformed = 0;
    std::atomic<uint64_t> source_routed = 0;
    std::atomic<uint64_t> non_ip = 0;
    std::atomic<uint64_t> overflows = 0;
};

// Decides which packets pass. Each method that says no has counted the reason.
class Firewall {
  public:
    Firewall(std::string_view table_name, Rules rules, const Settings& settings)
        : settings_(settings),
          rules_(std::move(rules)),
          flows_(table_name, settings.capacity, settings.timeouts) {}

    // For a whole packet, a first fragment, or a fragment that is_source_routed().
    // `link` starts at its Ethernet header, or is empty.
    bool admits(state::Transaction& transaction, Side from, Bytes link, const IpView& ip);
    // For a frame in which no IP packet could be read.
    bool admits_other(state::Transaction& transaction, Bytes frame, bool marked_as_ip);

    Flows& flows() { return flows_; }
    const Rules& rules() const { return rules_; }
    Drops& drops() { return drops_; }

  private:
    struct Arrival {
        state::Transaction& transaction;
        Side from;
        Bytes link;
        const IpView& ip;

        bool drop(std::atomic<uint64_t>& reason) const {
            transaction.tally(reason);
            return false;
        }
    };

    bool admits_by_state(const Arrival& packet);
    bool opens_flow(const Arrival& packet, const FlowKey& key);
    bool is_about_a_flow(const Arrival& error) const;
    bool admits_without_state(const Arrival& packet);
    Rules::Rule* rule_that_invited(Side from, Bytes link, const IpView& ip);
    bool obey(const Arrival& packet, Rules::Rule* rule);

    Settings settings_;
    Rules rules_;
    Flows flows_;
    Drops drops_;
};

}  // namespace pawl::firewall
