#pragma once

#include "lib/base/archive.hh"
#include "lib/net/flow.hh"

namespace pawl::trods {

enum class Hashing : uint8_t { consistent, modulo };

// Which servers get the clients. The balancer's heartbeats carry it whole, so that every server
// works out the same owner for a flow, now and before the last changes.
struct Pool {
    static constexpr size_t max_servers = 64;
    static constexpr size_t max_past = 24;
    // A bit for each of `servers`.
    using Members = uint64_t;

    struct Past {
        Members members = 0;
        Duration ended_ago{};

        void fields(auto& archive) { archive(members, ended_ago); }
    };

    // An index into `servers`, or nothing if `members` is empty.
    std::optional<size_t> owner_among(Members members, const Endpoint& client) const;
    std::optional<Endpoint> owner(const Endpoint& client) const;
    // Who holds a copy of a server's record. With consistent hashing, that is its next owner.
    std::optional<Endpoint> successor(const Endpoint& server, const Endpoint& client) const;
    // Whether another server has had this client within the last `window`.
    bool has_moved_to(const Endpoint& server, const Endpoint& client, Duration window) const;
    // The same, since the pool had had so many changes.
    bool has_moved_since(const Endpoint& server, const Endpoint& client, uint64_t since) const;
    Members member(const Endpoint& server) const;
    bool is_live(const Endpoint& server) const { return (live & member(server)) != 0; }
    std::vector<Endpoint> live_servers() const;

    bool is_sound() const {
        return servers.size() <= max_servers && timeout >= 1ms && timeout <= 1min;
    }
    void fields(auto& archive) { archive(hashing, timeout, servers, live, past, changes); }

    Hashing hashing = Hashing::consistent;
    Duration timeout = 25ms;  // This much silence takes a server out.
    std::vector<Endpoint> servers{};
    Members live = 0;
    std::vector<Past> past{};  // The latest last.
    uint64_t changes = 0;

  private:
    bool had_other_owner(const Past& earlier, const Endpoint& server, const Endpoint& client) const;
};

// What a server's heartbeats say.
struct Readiness {
    bool is_up = false;  // Its web server's.
    MacAddress mac{};

    void fields(auto& archive) { archive(is_up, mac); }
};

inline Duration heartbeat_for(Duration timeout) {
    return timeout / 5;
}

// For so long after a heartbeat, a server acts on it.
inline Duration lease_for(Duration timeout) {
    return 2 * timeout;
}

}  // namespace pawl::trods
