#pragma once

#include <vector>

#include "lib/middlebox/side.hh"
#include "lib/net/ip_view.hh"
#include "lib/net/tcp_header.hh"

// IPv4 and IPv6 packets with correct checksums, for the tests of middleboxes.

namespace pawl::transit {

using Packet = std::vector<uint8_t>;
using middlebox::Side;

inline constexpr uint8_t syn = TcpHeader::syn;
inline constexpr uint8_t ack = TcpHeader::ack;
inline constexpr uint8_t fin = TcpHeader::fin;
inline constexpr uint8_t rst = TcpHeader::rst;

IpAddress address(std::string_view text);
Endpoint endpoint(std::string_view text);
IpView view(const Packet& packet);

Packet ip(const IpAddress& from, const IpAddress& to, uint8_t protocol, const Packet& payload);
Packet tcp(const Endpoint& from, const Endpoint& to, uint8_t flags, size_t data_size = 0);
Packet udp(const Endpoint& from, const Endpoint& to, size_t data_size = 0);
// ICMP or ICMPv6, as the addresses are.
Packet icmp(const IpAddress& from, const IpAddress& to, uint8_t type, uint16_t id = 0,
            const Packet& data = {});
Packet ping(const IpAddress& from, const IpAddress& to, uint16_t id);
Packet pong(const IpAddress& from, const IpAddress& to, uint16_t id);
// "Unreachable", to the sender of `about`. It quotes so many bytes past the IP header.
Packet error(const IpAddress& from, const Packet& about, size_t quoted = 8);

// Puts an 8-byte IPv6 extension header in front. `fourth` is a routing header's Segments Left.
Packet with_extension(Packet packet, uint8_t type, uint8_t fourth = 0);
// The part of a packet's payload from `begin` to `end`.
Packet fragment(const Packet& whole, size_t begin, size_t end, uint16_t id = 7);
std::vector<Packet> fragments(const Packet& whole, size_t size, uint16_t id = 7);

}  // namespace pawl::transit
