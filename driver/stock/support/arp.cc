#include "driver/stock/support/arp.hh"

#include <click/packet_anno.hh>

namespace pawl::stock {
namespace {

constexpr size_t hardware_at = 14, protocol_at = 16, lengths_at = 18, operation_at = 20,
                 sender_ether_at = 22, sender_ip_at = 28, target_ether_at = 32, target_ip_at = 38;

}  // namespace

std::optional<Arp> Arp::parse(Bytes frame) {
    if (frame.size() < frame_size || load<uint16_t>(frame, ether_type_at) != ETHERTYPE_ARP ||
        load<uint16_t>(frame, hardware_at) != ARPHRD_ETHER ||
        load<uint16_t>(frame, protocol_at) != ETHERTYPE_IP) {
        return std::nullopt;
    }
    return Arp{load<uint16_t>(frame, operation_at), EtherAddress(&frame[sender_ether_at]),
               IPAddress(&frame[sender_ip_at]), EtherAddress(&frame[target_ether_at]),
               IPAddress(&frame[target_ip_at])};
}

Packet* Arp::to_frame(const EtherAddress& destination, const Packet* cause) const {
    WritablePacket* packet = Packet::make(frame_size);
    if (!packet) return nullptr;
    const MutableBytes frame(packet->data(), frame_size);
    write_ether_header(frame.data(), destination, sender_ether, ETHERTYPE_ARP);
    store<uint16_t>(frame, hardware_at, ARPHRD_ETHER);
    store<uint16_t>(frame, protocol_at, ETHERTYPE_IP);
    frame[lengths_at] = ETH_ALEN;
    frame[lengths_at + 1] = sizeof(in_addr);
    store<uint16_t>(frame, operation_at, operation);
    std::memcpy(&frame[sender_ether_at], sender_ether.data(), ETH_ALEN);
    std::memcpy(&frame[sender_ip_at], sender_ip.data(), sizeof(in_addr));
    std::memcpy(&frame[target_ether_at], target_ether.data(), ETH_ALEN);
    std::memcpy(&frame[target_ip_at], target_ip.data(), sizeof(in_addr));
    packet->set_mac_header(frame.data(), ETH_HLEN);
    SET_VLAN_TCI_ANNO(packet, VLAN_TCI_ANNO(cause));
    return packet;
}

}  // namespace pawl::stock
