#include "lib/net/wire.hh"

#include <algorithm>

namespace pawl {
namespace {

constexpr std::array<uint8_t, 6> arp_for_ipv4_on_ethernet = {0, 1, 0x08, 0x00, 6, 4};
constexpr uint16_t dont_fragment = 0x4000;
constexpr uint8_t time_to_live = 64;

void store_mac(MutableBytes out, size_t at, const MacAddress& mac) {
    std::copy(mac.begin(), mac.end(), &out[at]);
}

IpAddress load_ipv4(Bytes bytes, size_t at) {
    return IpAddress::v4(load<uint32_t>(bytes, at));
}

}  // namespace

MacAddress load_mac(Bytes bytes, size_t at) {
    MacAddress mac;
    std::copy_n(&bytes[at], mac.size(), mac.begin());
    return mac;
}

IpAddress load_ipv6(Bytes bytes, size_t at) {
    std::array<uint8_t, 16> address{};
    std::copy_n(&bytes[at], address.size(), address.begin());
    return IpAddress(address);
}

Checksum pseudo_header(const IpAddress& source, const IpAddress& destination, uint8_t protocol,
                       size_t transport_size) {
    Checksum sum;
    sum.add(protocol).add(transport_size);
    if (source.is_v4()) return sum.add(source.to_v4()).add(destination.to_v4());
    return sum.add(source.bytes()).add(destination.bytes());
}

std::optional<EthernetHeader> EthernetHeader::parse(Bytes bytes) {
    if (bytes.size() < size) return std::nullopt;
    return EthernetHeader{load_mac(bytes, 0), load_mac(bytes, 6), Type{load<uint16_t>(bytes, 12)}};
}

void EthernetHeader::write(MutableBytes out) const {
    store_mac(out, 0, destination);
    store_mac(out, 6, source);
    store<uint16_t>(out, 12, static_cast<uint16_t>(type));
}

std::optional<ArpPacket> ArpPacket::parse(Bytes bytes) {
    if (bytes.size() < size || load_mac(bytes, 0) != arp_for_ipv4_on_ethernet) return std::nullopt;
    const Operation operation{load<uint16_t>(bytes, 6)};
    if (operation != Operation::request && operation != Operation::reply) return std::nullopt;
    return ArpPacket{operation, load_mac(bytes, 8), load_ipv4(bytes, 14), load_mac(bytes, 18),
                     load_ipv4(bytes, 24)};
}

void ArpPacket::write(MutableBytes out) const {
    std::copy(arp_for_ipv4_on_ethernet.begin(), arp_for_ipv4_on_ethernet.end(), out.begin());
    store<uint16_t>(out, 6, static_cast<uint16_t>(operation));
    store_mac(out, 8, sender_mac);
    store<uint32_t>(out, 14, sender.to_v4());
    store_mac(out, 18, target_mac);
    store<uint32_t>(out, 24, target.to_v4());
}

void Ipv4Header::write(MutableBytes out) const {
    store<uint16_t>(out, 0, 0x4500);
    store<uint16_t>(out, 2, size + payload_size);
    store<uint16_t>(out, id_at, id);
    store<uint16_t>(out, 6, dont_fragment);
    out[ttl_at] = time_to_live;
    out[9] = static_cast<uint8_t>(protocol);
    store<uint32_t>(out, source_at, source.to_v4());
    store<uint32_t>(out, destination_at, destination.to_v4());
    set_checksum(out.first(size));
}

Checksum Ipv4Header::pseudo_header() const {
    return pawl::pseudo_header(source, destination, static_cast<uint8_t>(protocol), payload_size);
}

void Ipv6Header::write(MutableBytes out) const {
    store<uint32_t>(out, 0, 0x60000000);
    store<uint16_t>(out, 4, payload_size);
    out[6] = protocol;
    out[hop_limit_at] = hop_limit;
    copy_bytes(source.bytes(), &out[source_at]);
    copy_bytes(destination.bytes(), &out[destination_at]);
}

void IpHeader::write(MutableBytes out) const {
    if (!is_v4()) return Ipv6Header{source, destination, protocol, payload_size}.write(out);
    Ipv4Header{source, destination, Ipv4Header::Protocol{protocol}, payload_size, id}.write(out);
}

void IpHeader::write_in_frame(const MacAddress& to, const MacAddress& from,
                              MutableBytes frame) const {
    using Type = EthernetHeader::Type;
    EthernetHeader{to, from, is_v4() ? Type::ipv4 : Type::ipv6}.write(frame);
    write(frame.subspan(EthernetHeader::size));
}

std::optional<IcmpHeader> IcmpHeader::parse(Bytes bytes) {
    if (bytes.size() < size) return std::nullopt;
    return IcmpHeader{Type{bytes[0]}, bytes[1], load<uint16_t>(bytes, 6)};
}

}  // namespace pawl
