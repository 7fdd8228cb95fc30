#include "tests/sim/chain/packet.hh"

#include "lib/base/hash.hh"

namespace pawl::sim::chain {
namespace {

enum Offset : size_t {
    type_at = Payload::ip_offset - 2,
    addresses_at = Payload::ip_offset + 12,
    udp_at = Payload::ip_offset + 20,
    last_at = udp_at + 8,
    only_reads_at = last_at + 4,
    has_turned_at = only_reads_at + 1,
};

constexpr size_t check_size = 8;

uint64_t check_of(Bytes packet) {
    return fast_hash(packet.first(packet.size() - check_size), 0);
}

}  // namespace

std::optional<Payload> Payload::read(Bytes packet) {
    if (packet.size() < min_packet_size ||
        load<uint64_t>(packet, packet.size() - check_size) != check_of(packet)) {
        return std::nullopt;
    }
    return Payload{load<uint32_t>(packet, last_at), packet[only_reads_at] != 0,
                   packet[has_turned_at] != 0};
}

void Payload::write(Packet& packet) const {
    store<uint32_t>(packet, last_at, last);
    packet[only_reads_at] = only_reads;
    packet[has_turned_at] = has_turned;
    store<uint64_t>(packet, packet.size() - check_size, check_of(packet));
}

Packet make_packet(const nat::Flow& flow, size_t size, const Payload& payload) {
    Packet packet(size);
    store<uint16_t>(packet, type_at, static_cast<uint16_t>(EthernetHeader::Type::ipv4));
    packet[Payload::ip_offset] = 0x45;
    store<uint16_t>(packet, Payload::ip_offset + 2, size - Payload::ip_offset);
    packet[Payload::ip_offset + 9] = IpView::udp;
    store<uint16_t>(packet, udp_at + 4, size - udp_at);
    set_flow(packet, flow);
    payload.write(packet);
    return packet;
}

MacAddress destination_of(Bytes frame) {
    return EthernetHeader::parse(frame).value_or(EthernetHeader()).destination;
}

nat::Flow flow_of(Bytes packet) {
    return {{load<uint32_t>(packet, addresses_at), load<uint16_t>(packet, udp_at)},
            {load<uint32_t>(packet, addresses_at + 4), load<uint16_t>(packet, udp_at + 2)},
            IpView::udp};
}

void set_flow(Packet& packet, const nat::Flow& flow) {
    store<uint32_t>(packet, addresses_at, flow.source.address);
    store<uint32_t>(packet, addresses_at + 4, flow.destination.address);
    store<uint16_t>(packet, udp_at, flow.source.port);
    store<uint16_t>(packet, udp_at + 2, flow.destination.port);
}

}  // namespace pawl::sim::chain
