#pragma once

#include "lib/net/ip_view.hh"

// What a packet is, as far as that can be told without rules or state.

namespace pawl::middlebox {

// For a packet that has_transport_header(): whether a TCP, UDP or ICMP header is all there, and
// agrees with the packet's length.
bool has_sound_transport(const IpView& ip);
// Whether a TCP could have sent these flags. Scanners send the other combinations.
bool are_sound_tcp_flags(uint8_t flags);
// Whether it starts with two ports, as TCP, UDP, UDP-Lite, DCCP and SCTP do.
bool has_flow_ports(const IpView& ip);

enum class IcmpKind : uint8_t { not_icmp, request, reply, error, other };
// Needs one byte of the transport header.
IcmpKind icmp_kind(const IpView& ip);
// The type of the request that a request or reply belongs with.
uint8_t icmp_request_type(const IpView& ip);
// For a sound ICMP error: the packet that it is about, with at least 8 bytes of transport header.
// Nothing unless the error is on its way to that packet's sender.
std::optional<IpView> quoted_packet(const IpView& error);

bool is_arp(Bytes frame);
// Neighbour and multicast listener discovery, from a host on the link. Redirects are left out.
bool is_ipv6_discovery(const IpView& ip);

}  // namespace pawl::middlebox
