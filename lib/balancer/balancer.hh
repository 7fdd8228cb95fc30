#pragma once

#include <string>

#include "lib/balancer/pool.hh"
#include "lib/balancer/translation.hh"
#include "lib/middlebox/flow_life.hh"
#include "lib/state/upkeep.hh"

namespace pawl::balancer {

// FTCBalancer's manual page says what each means.
struct Settings {
    Endpoint service{};
    std::vector<Endpoint> backends{};
    bool tcp = true;
    bool udp = true;
    bool affinity = false;
    bool direct = false;
    size_t capacity = 1 << 21;
    middlebox::FlowTimeouts timeouts{};
};

// Of this node only. All but the first are packets dropped.
struct Counters {
    std::atomic<uint64_t> opened = 0;
    std::atomic<uint64_t> no_backend = 0;
    std::atomic<uint64_t> overflows = 0;
    std::atomic<uint64_t> strays = 0;
    std::atomic<uint64_t> malformed = 0;
};

// Spreads one service's flows over its backends, and keeps each flow where it began.
class Balancer {
  public:
    using Side = middlebox::Side;
    enum class Change : uint8_t { add, drain, remove, evict };

    // Throws std::invalid_argument, saying what is wrong with the settings.
    Balancer(const std::string& table_name, const Settings& settings);

    // If not, neither the packet nor any other fragment of its datagram needs translate().
    bool may_concern(Side from, const IpView& ip) const;
    // For a whole packet or a first fragment. Nothing means that it is dropped, and was counted.
    std::optional<Translation> translate(state::Transaction& transaction, Side from,
                                         const IpView& ip);
    void sweep(state::Upkeep& upkeep);

    // Changes all of these backends or none. Throws std::invalid_argument for one that cannot be.
    // Both return false if the log was full, and must then be called again.
    bool change(state::Upkeep& upkeep, Change change, std::span<const Endpoint> backends) const;
    bool reset(state::Upkeep& upkeep) const;

    Counters& counters() { return counters_; }
    size_t flows(const state::Store& store) const { return store.size(flows_); }
    // A line for each backend: its endpoint, its status, and how many flows it has.
    std::string report_backends(state::Store& store) const;
    std::string report_flows(state::Store& store) const;

  private:
    // There is one service, so the client's end is enough to find a flow from either direction.
    struct FlowKey {
        Endpoint client;
        uint16_t protocol = 0;
    };
    struct Flow {
        middlebox::FlowLife life{};
        Endpoint backend{};
        uint16_t unused = 0;
    };
    // A TCP or UDP packet's ends, whichever way it goes.
    struct Ends {
        FlowKey key;
        Endpoint server;
    };

    std::optional<Ends> ends_of(Side from, const IpView& ip) const;
    std::optional<Flow> find(state::Transaction& transaction, const FlowKey& key) const;
    std::optional<Translation> from_client(state::Transaction& transaction, const FlowKey& key,
                                           const IpView& ip);
    std::optional<Translation> from_server(state::Transaction& transaction, const Ends& ends,
                                           const IpView& ip);
    std::optional<Translation> translate_error(state::Transaction& transaction, Side from,
                                               const IpView& ip);
    std::optional<Translation> without_flow(state::Transaction& transaction,
                                            const Endpoint& server);
    std::optional<Endpoint> choose(state::Transaction& transaction, const Endpoint& client) const;
    void check_backend(const Endpoint& backend) const;

    Settings settings_;
    Pool pool_;
    state::Table<FlowKey, Flow> flows_;
    state::Sweeper<FlowKey, Flow> sweeper_;
    Counters counters_;
};

}  // namespace pawl::balancer
