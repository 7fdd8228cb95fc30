#pragma once

#include <map>
#include <vector>

#include "lib/middlebox/tcp_tracker.hh"
#include "lib/nat/flow.hh"

namespace pawl::nat {

struct PortRange {
    enum class Order : uint8_t { same_first, random, sequential };

    uint16_t low = 0;
    uint16_t high = 0;
    Order order = Order::same_first;

    uint32_t size() const { return high - low + 1; }
    bool contains(uint16_t port) const { return port >= low && port <= high; }
};

// What a new flow becomes. An address or a port that is zero or absent stays as it is.
struct Pattern {
    uint32_t source = 0;
    uint32_t source_count = 1;  // Consecutive addresses. Only a boundary can have several.
    std::optional<PortRange> source_ports;
    Socket destination;
    uint64_t id = 0;  // Inputs with one id take their turns in one sequential order.

    bool has_source(uint32_t address) const { return address - source < source_count; }
};

// What an input does with a packet that belongs to no session.
struct Rule {
    enum class Action : uint8_t { drop, pass, map };

    Action action = Action::drop;
    Pattern pattern{};
    uint8_t output = 0;
    uint8_t reply_output = 0;
};

// In seconds. The defaults are those of Click's rewriters.
struct Timeouts {
    middlebox::TcpTimeouts tcp{.opening = 300, .established = 86400, .closed = 240};
    uint32_t datagram = 300;  // UDP and echo.
    uint32_t stream = 300;    // The same, after three packets that include a reply.

    void raise_to(uint32_t least_for_tcp, uint32_t least_for_others);
};

// A socket of one protocol.
struct Port {
    Socket socket;
    uint8_t protocol = 0;

    uint64_t bits() const {
        return uint64_t{socket.address} << 24 | uint64_t{socket.port} << 8 | protocol;
    }
    bool operator<(const Port& other) const { return bits() < other.bits(); }
};

// Makes a rewriter the NAT of RFC 4787, between an inside and an outside.
struct Boundary {
    uint8_t outside_input = 1;  // Of two. The other's rule has the public addresses and ports.
    // Whether anyone may send to a mapped port, or only those to whom its owner has sent.
    bool admits_strangers = false;
    std::map<Port, Socket> forwards{};  // From a public port to a server inside.
};

struct Settings {
    static constexpr size_t default_capacity = 1 << 20;

    std::vector<Rule> rules;  // One for each input.
    std::optional<Boundary> boundary{};
    Timeouts timeouts{};
    size_t capacity = default_capacity;  // In sessions.
    uint64_t secret = 0;                 // Behind the random ports. Each node may have its own.

    // Why no Rewriter can be made of these, or null.
    const char* flaw() const;
    const Rule& inside_rule() const { return rules.at(boundary ? 1 - boundary->outside_input : 0); }
    int highest_session_output() const;
};

}  // namespace pawl::nat
