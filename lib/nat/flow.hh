#pragma once

#include <optional>
#include <string>

#include "lib/net/ip_view.hh"

namespace pawl::nat {

// An IPv4 address and a port, in host order. Packed, because a flow's records hold twelve of these.
struct [[gnu::packed]] Socket {
    uint32_t address = 0;
    uint16_t port = 0;

    std::string to_string() const;
    bool operator==(const Socket&) const = default;
};

// One direction of a conversation. An echo's identifier counts as the port of the host that asks,
// and the other host's port is zero.
struct Flow {
    Socket source;
    Socket destination;
    uint8_t protocol = 0;

    // Of TCP, UDP or an ICMP echo over IPv4. The packet may be cut short after eight bytes of
    // those.
    static std::optional<Flow> of(const IpView& ip);

    Flow reversed() const { return {destination, source, protocol}; }
    bool operator==(const Flow&) const = default;
};

// RFC 792.
struct Icmp {
    enum Type : uint8_t {
        echo_reply = 0,
        unreachable = 3,
        source_quench = 4,
        redirect = 5,
        echo_request = 8,
        time_exceeded = 11,
        parameter_problem = 12,
    };

    static bool is_echo(uint8_t type) { return type == echo_request || type == echo_reply; }
    // Those that make sense beyond one link (RFC 5508 7, RFC 6633).
    static bool is_routed_error(uint8_t type) {
        return type == unreachable || type == time_exceeded || type == parameter_problem;
    }
    static bool is_error(uint8_t type) {
        return is_routed_error(type) || type == source_quench || type == redirect;
    }
};

inline std::optional<Flow> Flow::of(const IpView& ip) {
    if (ip.version != 4 || !ip.has_transport_header() || ip.transport.size() < 8) return {};
    Flow flow{{ip.source.to_v4()}, {ip.destination.to_v4()}, ip.protocol};
    if (ip.has_ports()) {
        flow.source.port = load<uint16_t>(ip.transport, 0);
        flow.destination.port = load<uint16_t>(ip.transport, 2);
        return flow;
    }
    if (ip.protocol != IpView::icmp || !Icmp::is_echo(ip.transport[0])) return {};
    Socket& asker = ip.transport[0] == Icmp::echo_request ? flow.source : flow.destination;
    asker.port = load<uint16_t>(ip.transport, 4);
    return flow;
}

inline std::string Socket::to_string() const {
    return IpAddress::v4(address).to_string() + ":" + std::to_string(port);
}

}  // namespace pawl::nat
