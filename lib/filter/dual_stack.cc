#include "lib/filter/dual_stack.hh"

#include <algorithm>

namespace pawl::filter {

DualStackLayers::DualStackLayers(Bytes link, const IpView& ip)
    : link_(link), packet_(ip.packet), transport_(ip.transport) {
    if (ip.version != 6) return;
    recast_[0] = 0x65;  // Version 6, with no options.
    recast_[1] = static_cast<uint8_t>(load<uint16_t>(ip.packet, 0) >> 4);
    store<uint16_t>(recast_, 2, std::min<size_t>(ip.packet.size(), UINT16_MAX));
    store<uint16_t>(recast_, 4, static_cast<uint16_t>(ip.fragment_id));
    store<uint16_t>(recast_, 6, (ip.more_fragments ? 0x2000 : 0) | ip.fragment_offset / 8);
    recast_[8] = ip.packet[7];
    recast_[9] = ip.protocol;
    std::ranges::copy(ip.source.bytes(), &recast_[source_offset]);
    std::ranges::copy(ip.destination.bytes(), &recast_[destination_offset]);
}

}  // namespace pawl::filter
