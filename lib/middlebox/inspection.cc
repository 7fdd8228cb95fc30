#include "lib/middlebox/inspection.hh"

#include <netinet/in.h>

#include "lib/net/tcp_header.hh"
#include "lib/net/wire.hh"

namespace pawl::middlebox {
namespace {

// RFC 792.
IcmpKind icmp4_kind(uint8_t type) {
    switch (type) {
        case 8:                             // Echo.
        case 13: return IcmpKind::request;  // Timestamp.
        case 0:
        case 14: return IcmpKind::reply;
        case 3:                           // Unreachable.
        case 11:                          // Time exceeded.
        case 12: return IcmpKind::error;  // Parameter problem.
        default: return IcmpKind::other;
    }
}

// RFC 4443 2.1.
IcmpKind icmp6_kind(uint8_t type) {
    if (type >= 1 && type <= 4) return IcmpKind::error;
    if (type == 128) return IcmpKind::request;
    return type == 129 ? IcmpKind::reply : IcmpKind::other;
}

}  // namespace

bool has_sound_transport(const IpView& ip) {
    const Bytes header = ip.transport;
    switch (ip.protocol) {
        case IpView::tcp: {
            if (header.size() < TcpHeader::min_size) return false;
            const size_t size = TcpHeader::claimed_size(header);
            return size >= TcpHeader::min_size && (size <= header.size() || ip.more_fragments);
        }
        case IpView::udp: {
            if (header.size() < UdpHeader::size) return false;
            const size_t size = load<uint16_t>(header, UdpHeader::length_at);
            return size >= UdpHeader::size && (size <= header.size() || ip.more_fragments);
        }
        case IpView::icmp: return ip.version == 4 && header.size() >= IcmpHeader::size;
        case IpView::icmp6: return ip.version == 6 && header.size() >= IcmpHeader::size;
        default: return true;
    }
}

bool are_sound_tcp_flags(uint8_t flags) {
    const int controls = flags & (TcpHeader::syn | TcpHeader::fin | TcpHeader::rst);
    if (controls == TcpHeader::syn || controls == TcpHeader::rst) return true;
    return (controls == 0 || controls == TcpHeader::fin) && (flags & TcpHeader::ack) != 0;
}

bool has_flow_ports(const IpView& ip) {
    return ip.has_ports() || (ip.transport.size() >= 4 &&
                              (ip.protocol == IPPROTO_DCCP || ip.protocol == IPPROTO_SCTP ||
                               ip.protocol == IPPROTO_UDPLITE));
}

IcmpKind icmp_kind(const IpView& ip) {
    if (ip.protocol == IpView::icmp) return icmp4_kind(ip.transport[0]);
    return ip.protocol == IpView::icmp6 ? icmp6_kind(ip.transport[0]) : IcmpKind::not_icmp;
}

uint8_t icmp_request_type(const IpView& ip) {
    const uint8_t type = ip.transport[0];
    if (icmp_kind(ip) != IcmpKind::reply) return type;
    return type == 0 ? 8 : type - 1;
}

std::optional<IpView> quoted_packet(const IpView& error) {
    const auto quoted = IpView::parse_quoted(error.transport.subspan(IcmpHeader::size));
    const bool fits = quoted && quoted->version == error.version &&
                      quoted->source == error.destination && quoted->has_transport_header() &&
                      quoted->transport.size() >= 8;
    return fits ? quoted : std::nullopt;
}

bool is_arp(Bytes frame) {
    constexpr size_t tag_size = 4;
    using Type = EthernetHeader::Type;
    for (size_t at = EthernetHeader::size; at <= frame.size(); at += tag_size) {
        const Type type{load<uint16_t>(frame, at - 2)};
        if (type == Type::arp) return ArpPacket::parse(frame.subspan(at)).has_value();
        if (type != Type::vlan && type != Type::service_vlan) break;
    }
    return false;
}

// A hop limit that no router has lowered shows that the sender is on the link (RFC 4861 6.1, 7.1).
// Fragments never count (RFC 6980 5).
bool is_ipv6_discovery(const IpView& ip) {
    if (ip.protocol != IpView::icmp6 || ip.is_fragment()) return false;
    const uint8_t type = ip.transport[0];
    const uint8_t hop_limit = ip.packet[Ipv6Header::hop_limit_at];
    if (type >= 133 && type <= 136) return hop_limit == 255 && ip.transport[1] == 0;
    const bool is_listener_message = (type >= 130 && type <= 132) || type == 143;  // RFC 3810 5.
    return is_listener_message && hop_limit == 1 &&
           (ip.source.is_link_local() || ip.source == IpAddress());
}

}  // namespace pawl::middlebox
