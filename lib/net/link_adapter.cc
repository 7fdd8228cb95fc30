#include "lib/net/link_adapter.hh"

#include <cstring>

#include "lib/net/lacp_frames.hh"

namespace pawl {
namespace {

constexpr size_t source_at = 6;

// A probe for a neighbour only tests the link.
bool probes_for_own_address(Bytes frame, const InterfaceConfig& interface) {
    const ParsedFrame parsed(frame);
    return parsed.kind == ParsedFrame::Kind::arp && parsed.arp.sender.is_unspecified() &&
           interface.owns(parsed.arp.target);
}

}  // namespace

bool LinkAdapter::is_transparent_to(Bytes frame) const {
    // LACP is about the link itself, and belongs to no VLAN.
    return (!options_.own_mac && options_.vlan == 0 && !VlanTag::id_in(frame)) ||
           lacp::is_slow_protocol(frame);
}

// A tag with the ID zero carries only a priority, and belongs to the untagged network.
std::optional<MutableBytes> LinkAdapter::from_link(MutableBytes frame, Offload& offload) const {
    const auto vlan = VlanTag::id_in(frame);
    if (vlan.value_or(0) != options_.vlan) return std::nullopt;
    if (vlan) {
        std::memmove(&frame[VlanTag::size], frame.data(), VlanTag::at);
        frame = frame.subspan(VlanTag::size);
        if (offload.checksum_start >= VlanTag::size) offload.checksum_start -= VlanTag::size;
    }
    if (options_.own_mac) show_virtual_mac(frame);
    return frame;
}

bool LinkAdapter::from_link(Frame& frame) const {
    const auto adapted = from_link(frame.data.writable(), frame.offload);
    if (adapted) frame.data.drop_front(frame.data.size() - adapted->size());
    return adapted.has_value();
}

bool LinkAdapter::to_link(Frame& frame) const {
    if (frame.data.size() < EthernetHeader::size) return false;
    if (!options_.probes && probes_for_own_address(frame.data.bytes(), interface_)) return false;
    if (options_.own_mac) show_own_mac(frame, *options_.own_mac);
    if (options_.vlan != 0 && !lacp::is_slow_protocol(frame.data.bytes())) add_tag(frame);
    return true;
}

void LinkAdapter::add_tag(Frame& frame) const {
    const Bytes plain = frame.data.bytes();
    Slice tagged = Slice::allocate(plain.size() + VlanTag::size);
    const MutableBytes bytes = tagged.writable();
    copy_bytes(plain.first(VlanTag::at), bytes.data());
    VlanTag::write(bytes, options_.vlan);
    copy_bytes(plain.subspan(VlanTag::at), &bytes[VlanTag::at + VlanTag::size]);
    frame.data = std::move(tagged);
    if (frame.offload.checksum == Offload::Checksum::partial) {
        frame.offload.checksum_start += VlanTag::size;
    }
}

// The IP address decides, and not the MAC: the host's own traffic has the same one, and what a
// switch mirrors or floods to us has another node's.
void LinkAdapter::show_virtual_mac(MutableBytes frame) const {
    const ParsedFrame parsed(frame);
    const bool is_arp = parsed.kind == ParsedFrame::Kind::arp;
    if (!is_unicast(parsed.ethernet.destination) ||
        !interface_.owns(is_arp ? parsed.arp.target : parsed.ip.destination)) {
        return;
    }
    copy_bytes(interface_.mac, frame.data());
    if (is_arp && parsed.arp.target.is_v4() && parsed.arp.target_mac == options_.own_mac) {
        ArpPacket arp = parsed.arp;
        arp.target_mac = interface_.mac;
        arp.write(frame.subspan(EthernetHeader::size));
    }
}

void LinkAdapter::show_own_mac(Frame& frame, const MacAddress& own) const {
    if (load_mac(frame.data.bytes(), source_at) != interface_.mac) return;
    copy_bytes(own, &frame.data.writable()[source_at]);
    const ParsedFrame parsed(frame.data.bytes());
    if (parsed.kind != ParsedFrame::Kind::arp) return;
    ArpPacket arp = parsed.arp;
    arp.sender_mac = own;
    const MacAddress& destination = parsed.ethernet.destination;
    frame = arp_frame(is_unicast(destination) ? destination : broadcast_mac, arp);
}

}  // namespace pawl
