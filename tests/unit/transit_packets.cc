#include "tests/unit/transit_packets.hh"

#include "lib/net/checksum.hh"

namespace pawl::transit {
namespace {

Packet joined(Packet front, Bytes back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
}

Packet filler(size_t size) {
    Packet bytes(size);
    for (size_t at = 0; at < size; ++at) bytes[at] = static_cast<uint8_t>(at * 7 + at / 256);
    return bytes;
}

Packet checksummed(const IpAddress& from, const IpAddress& to, uint8_t protocol, Packet payload,
                   size_t checksum_at) {
    Checksum sum;
    if (protocol != IpView::icmp) {
        const size_t size = from.is_v4() ? 4 : 16;
        sum.add(Bytes(from.bytes()).last(size)).add(Bytes(to.bytes()).last(size));
        sum.add(protocol).add(payload.size());
    }
    const uint16_t checksum = sum.add(payload).finish();
    store<uint16_t>(payload, checksum_at,
                    checksum == 0 && protocol == IpView::udp ? 0xffff : checksum);
    return ip(from, to, protocol, payload);
}

Packet with_ports(const Endpoint& from, const Endpoint& to, size_t header_size, size_t data_size) {
    Packet bytes = joined(Packet(header_size), filler(data_size));
    store<uint16_t>(bytes, 0, from.port);
    store<uint16_t>(bytes, 2, to.port);
    return bytes;
}

void set_ipv4_checksum(Packet& packet) {
    store<uint16_t>(packet, 10, 0);
    store<uint16_t>(packet, 10, Checksum().add(Bytes(packet).first(20)).finish());
}

}  // namespace

IpAddress address(std::string_view text) {
    return IpAddress::parse(text).value();
}

Endpoint endpoint(std::string_view text) {
    return Endpoint::parse(text).value();
}

IpView view(const Packet& packet) {
    return IpView::parse(packet).value();
}

Packet ip(const IpAddress& from, const IpAddress& to, uint8_t protocol, const Packet& payload) {
    if (!from.is_v4()) {
        Packet header = {0x60, 0, 0, 0, 0, 0, protocol, 64};
        store<uint16_t>(header, 4, payload.size());
        return joined(joined(joined(header, from.bytes()), to.bytes()), payload);
    }
    Packet header = joined({0x45, 0, 0, 0, 0, 0, 0, 0, 64, protocol}, Packet(10));
    store<uint16_t>(header, 2, header.size() + payload.size());
    store<uint32_t>(header, 12, from.to_v4());
    store<uint32_t>(header, 16, to.to_v4());
    set_ipv4_checksum(header);
    return joined(header, payload);
}

Packet tcp(const Endpoint& from, const Endpoint& to, uint8_t flags, size_t data_size) {
    Packet segment = with_ports(from, to, TcpHeader::min_size, data_size);
    segment[12] = 0x50;
    segment[13] = flags;
    return checksummed(from.address, to.address, IpView::tcp, segment, TcpHeader::checksum_offset);
}

Packet udp(const Endpoint& from, const Endpoint& to, size_t data_size) {
    Packet datagram = with_ports(from, to, 8, data_size);
    store<uint16_t>(datagram, 4, datagram.size());
    return checksummed(from.address, to.address, IpView::udp, datagram, 6);
}

Packet icmp(const IpAddress& from, const IpAddress& to, uint8_t type, uint16_t id,
            const Packet& data) {
    Packet message = joined({type, 0, 0, 0, 0, 0, 0, 0}, data);
    store<uint16_t>(message, 4, id);
    return checksummed(from, to, from.is_v4() ? IpView::icmp : IpView::icmp6, message, 2);
}

Packet ping(const IpAddress& from, const IpAddress& to, uint16_t id) {
    return icmp(from, to, from.is_v4() ? 8 : 128, id);
}

Packet pong(const IpAddress& from, const IpAddress& to, uint16_t id) {
    return icmp(from, to, from.is_v4() ? 0 : 129, id);
}

Packet error(const IpAddress& from, const Packet& about, size_t quoted) {
    const IpView cause = view(about);
    const Bytes quote = Bytes(about).first(std::min(about.size(), cause.header_size() + quoted));
    return icmp(from, cause.source, from.is_v4() ? 3 : 1, 0, joined({}, quote));
}

Packet with_extension(Packet packet, uint8_t type, uint8_t fourth) {
    const Packet header = {packet[6], 0, 0, fourth, 0, 0, 0, 0};
    packet.insert(packet.begin() + 40, header.begin(), header.end());
    packet[6] = type;
    store<uint16_t>(packet, 4, packet.size() - 40);
    return packet;
}

Packet fragment(const Packet& whole, size_t begin, size_t end, uint16_t id) {
    const IpView all = view(whole);
    const Bytes payload = Bytes(whole).subspan(all.version == 4 ? 20 : 40);
    const bool more = end < payload.size();
    Packet part = ip(all.source, all.destination, whole[all.version == 4 ? 9 : 6],
                     joined({}, payload.first(std::min(end, payload.size())).subspan(begin)));
    if (all.version == 4) {
        store<uint16_t>(part, 4, id);
        store<uint16_t>(part, 6, (more ? 0x2000 : 0) | begin / 8);
        set_ipv4_checksum(part);
    } else {
        part = with_extension(part, 44);
        store<uint16_t>(part, 42, begin | (more ? 1 : 0));
        store<uint32_t>(part, 44, id);
    }
    return part;
}

std::vector<Packet> fragments(const Packet& whole, size_t size, uint16_t id) {
    std::vector<Packet> all;
    const size_t payload_size = whole.size() - (view(whole).version == 4 ? 20 : 40);
    for (size_t at = 0; at < payload_size; at += size) {
        all.push_back(fragment(whole, at, at + size, id));
    }
    return all;
}

}  // namespace pawl::transit
