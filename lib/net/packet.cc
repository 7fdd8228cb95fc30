#include "lib/net/packet.hh"

#include <algorithm>

#include "lib/net/discovery.hh"

namespace pawl {
namespace {

// An IPv6 header with a mapped address would otherwise pass for IPv4 (RFC 4942 2.2).
bool is_of_version(const std::optional<IpView>& ip, uint8_t version) {
    return ip && ip->version == version && ip->source.is_v4() == (version == 4) &&
           ip->destination.is_v4() == (version == 4);
}

}  // namespace

ParsedFrame::ParsedFrame(Bytes frame) {
    const auto header = EthernetHeader::parse(frame);
    if (!header) return;
    ethernet = *header;
    network = frame.subspan(EthernetHeader::size);
    switch (ethernet.type) {
        case EthernetHeader::Type::ipv4: kind = parse_ip(4); break;
        case EthernetHeader::Type::ipv6: kind = parse_ip(6); break;
        case EthernetHeader::Type::heartbeat: kind = Kind::heartbeat; break;
        case EthernetHeader::Type::arp: kind = take_arp(ArpPacket::parse(network)); break;
        default: kind = Kind::other;
    }
}

ParsedFrame::Kind ParsedFrame::take_arp(const std::optional<ArpPacket>& packet) {
    if (!packet) return Kind::malformed;
    arp = *packet;
    return Kind::arp;
}

ParsedFrame::Kind ParsedFrame::parse_ip(uint8_t version) {
    const auto view = IpView::parse(network);
    if (!is_of_version(view, version)) return Kind::malformed;
    ip = *view;
    transport = ip.transport;
    if (ip.is_fragment()) return Kind::fragment;
    if (ip.has_segments_left) return Kind::other_ip;  // It is on its way to another host.

    if (ip.protocol == IpView::tcp) {
        const auto size = tcp.parse(transport);
        if (!size || tcp.source_port == 0 || tcp.destination_port == 0) return Kind::malformed;
        payload = transport.subspan(*size);
        return Kind::tcp;
    }
    if (ip.protocol != (version == 4 ? IpView::icmp : IpView::icmp6)) return Kind::other_ip;
    if (is_discovery(ip)) return take_arp(parse_discovery(ethernet, ip));
    const auto message = IcmpHeader::parse(transport);
    if (!message) return Kind::malformed;
    icmp = *message;
    payload = transport.subspan(IcmpHeader::size);
    return Kind::icmp;
}

bool ParsedFrame::checksums_hold(const Offload& offload) const {
    if (ip.version == 4 && Checksum().add(network.first(ip.header_size())).finish() != 0) {
        return false;
    }
    const bool unchecked = kind == Kind::tcp && offload.checksum == Offload::Checksum::unverified;
    return (kind != Kind::icmp && !unchecked) || ip.transport_checksum_holds();
}

bool ParsedFrame::is_echo_request() const {
    using Type = IcmpHeader::Type;
    return kind == Kind::icmp &&
           icmp.type == (ip.version == 4 ? Type::echo_request : Type::v6_echo_request);
}

std::optional<IcmpError> ParsedFrame::icmp_error() const {
    using Type = IcmpHeader::Type;
    const bool v4 = ip.version == 4;
    const bool unreachable = icmp.type == (v4 ? Type::unreachable : Type::v6_unreachable);
    const bool too_big = v4 ? unreachable && icmp.code == IcmpHeader::fragmentation_needed
                            : icmp.type == Type::v6_packet_too_big;
    if (kind != Kind::icmp || (!unreachable && !too_big)) return std::nullopt;

    // RFC 792 promises eight bytes of the quoted segment: its ports and sequence number.
    const auto quoted = IpView::parse_quoted(payload);
    if (!is_of_version(quoted, ip.version) || quoted->protocol != IpView::tcp ||
        !quoted->has_transport_header() || quoted->transport.size() < 8) {
        return std::nullopt;
    }
    IcmpError error{{{quoted->source, quoted->source_port()},
                     {quoted->destination, quoted->destination_port()}},
                    Seq(load<uint32_t>(quoted->transport, 4)),
                    std::nullopt};
    if (too_big) {
        error.mtu =
            v4 ? icmp.next_hop_mtu : std::min<uint32_t>(load<uint32_t>(transport, 4), UINT16_MAX);
    }
    return error;
}

Frame tcp_frame(const MacAddress& destination, const MacAddress& source, const Flow& flow,
                const TcpHeader& header, Bytes payload) {
    const IpHeader ip{flow.local.address, flow.remote.address, IpView::tcp,
                      static_cast<uint16_t>(header.size() + payload.size())};
    Slice data = Slice::allocate(ip.end_in_frame() + ip.payload_size);
    ip.write_in_frame(destination, source, data.writable());

    const MutableBytes segment = data.writable().last(ip.payload_size);
    header.write(segment);
    copy_bytes(payload, segment.data() + header.size());
    store<uint16_t>(segment, TcpHeader::checksum_offset, ip.pseudo_header().add(segment).finish());
    return {std::move(data)};
}

Frame arp_frame(const MacAddress& destination, const ArpPacket& arp) {
    if (!arp.target.is_v4()) return discovery_frame(destination, arp);
    Slice data = Slice::allocate(EthernetHeader::size + ArpPacket::size);
    EthernetHeader{destination, arp.sender_mac, EthernetHeader::Type::arp}.write(data.writable());
    arp.write(data.writable().subspan(EthernetHeader::size));
    return {std::move(data)};
}

// A solicitation from no address would make a host that is just starting give up its own.
Frame probe_frame(const MacAddress& own, const MacAddress& destination_or_broadcast,
                  const IpAddress& target) {
    const IpAddress sender = target.is_v4() ? IpAddress::v4(0) : link_local_address(own);
    return arp_frame(destination_or_broadcast,
                     {.sender_mac = own, .sender = sender, .target = target});
}

}  // namespace pawl
