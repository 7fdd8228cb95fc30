#pragma once

#include "tests/sim/end_host.hh"
#include "tests/sim/node_host.hh"

namespace pawl::sim {

inline const Endpoint service{IpAddress::v4(0x0a000064), 80};
inline const Endpoint backend{IpAddress::v4(0x0a000014), 8080};

struct Setup {
    uint64_t seed = 1;
    tcp::Config client{};
    tcp::Config proxy{};
    tcp::Config server{};
    bool output_commit = true;
};

// A client, a server, and a pair of proxies between them. One seed decides all that happens.
// The nodes are off at first, so that their settings can still be changed.
class World {
  public:
    explicit World(const Setup& setup = {});

    // Powers both nodes on, and waits until they are in sync.
    bool start();
    // Runs until `done` holds, and returns whether it did within `patience`.
    bool run_until(const std::function<bool()>& done, Duration patience = 30min);
    void run_for(Duration duration);
    // Runs until every stream has ended, and returns the checker's verdict.
    std::string finish();

    // Both nodes are running and agree that they are in sync.
    bool is_protected();
    // `a`, unless only `b` is the primary.
    NodeHost& primary();
    NodeHost& replica() { return *primary().peer; }
    void note(std::string_view event);

    Random random;
    Network network{random};
    Checker checker;
    std::string journal;  // The nodes' logs, and the faults.
    Script server_script;
    EndHost client;
    EndHost server;
    NodeHost a{"a", network, random, journal};
    NodeHost b{"b", network, random, journal};
};

}  // namespace pawl::sim
