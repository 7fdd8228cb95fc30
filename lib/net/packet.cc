#include "lib/net/packet.hh"

namespace pawl {

ParsedFrame::ParsedFrame(Bytes frame) {
    const auto header = EthernetHeader::parse(frame);
    if (!header) return;
    ethernet = *header;
    network = frame.subspan(EthernetHeader::size);
    switch (ethernet.type) {
        case EthernetHeader::Type::ipv4: kind = parse_ip(); break;
        case EthernetHeader::Type::heartbeat: kind = Kind::heartbeat; break;
        case EthernetHeader::Type::arp:
            if (const auto packet = ArpPacket::parse(network)) {
                arp = *packet;
                kind = Kind::arp;
            }
            break;
        default: kind = Kind::other;
    }
}

ParsedFrame::Kind ParsedFrame::parse_ip() {
    const auto header = Ipv4Header::parse(network);
    if (!header || size_t{header->header_size} + header->payload_size > network.size()) {
        return Kind::malformed;
    }
    ip = *header;
    transport = network.subspan(ip.header_size, ip.payload_size);
    if (ip.fragment) return Kind::fragment;

    if (ip.protocol == Ipv4Header::Protocol::tcp) {
        const auto size = tcp.parse(transport);
        if (!size || tcp.source_port == 0 || tcp.destination_port == 0) return Kind::malformed;
        payload = transport.subspan(*size);
        return Kind::tcp;
    }
    if (ip.protocol == Ipv4Header::Protocol::icmp) {
        const auto message = IcmpHeader::parse(transport);
        if (!message) return Kind::malformed;
        icmp = *message;
        payload = transport.subspan(IcmpHeader::size);
        return Kind::icmp;
    }
    return Kind::other_ip;
}

bool ParsedFrame::checksums_hold(const Offload& offload) const {
    if (Checksum().add(network.first(ip.header_size)).finish() != 0) return false;
    if (kind == Kind::icmp) return Checksum().add(transport).finish() == 0;
    if (kind != Kind::tcp || offload.checksum != Offload::Checksum::unverified) return true;
    return ip.pseudo_header().add(transport).finish() == 0;
}

Frame arp_frame(const MacAddress& destination, const ArpPacket& arp) {
    Slice data = Slice::allocate(EthernetHeader::size + ArpPacket::size);
    EthernetHeader{destination, arp.sender_mac, EthernetHeader::Type::arp}.write(data.writable());
    arp.write(data.writable().subspan(EthernetHeader::size));
    return {std::move(data)};
}

}  // namespace pawl
