#include <click/config.h>

#include "elements/ftc/nat/ftc_nat_sorter.hh"

#include "elements/ftc/ftc_fragments.hh"
#include "lib/nat/flow.hh"
#include "lib/net/wire.hh"

CLICK_DECLS

namespace {

enum FirstOutput { echoes = 0, errors = 2, arp = 4 };

bool is_arp(const Packet& packet) {
    using Type = pawl::EthernetHeader::Type;
    constexpr size_t tag_size = 4;
    if (packet.has_network_header() && packet.network_header() == packet.data()) return false;
    const pawl::Bytes frame(packet.data(), packet.length());
    const size_t last = std::min(frame.size(), pawl::EthernetHeader::size + 2 * tag_size);
    for (size_t at = pawl::EthernetHeader::size; at <= last; at += tag_size) {
        const Type type{pawl::load<uint16_t>(frame, at - 2)};
        if (type == Type::arp) return pawl::ArpPacket::parse(frame.subspan(at)).has_value();
        if (type != Type::vlan && type != Type::service_vlan) break;
    }
    return false;
}

}  // namespace

int FTCNATSorter::process(Transaction& transaction, FTCPacket& packet) {
    const std::optional<pawl::IpView> ip = packet.ip();
    if (!ip && is_arp(*packet.get())) return arp + packet.port();
    if (ip && ip->version == 4 && ip->protocol == pawl::IpView::icmp) {
        const bool is_echo = ip->is_fragment() || pawl::nat::Flow::of(*ip);
        return (is_echo ? echoes : errors) + packet.port();
    }
    transaction.tally(drops_);
    return drop;
}

void FTCNATSorter::add_handlers() {
    FTCElement::add_handlers();
    expose_tally(this, "drops", drops_);
}

CLICK_ENDDECLS
EXPORT_ELEMENT(FTCNATSorter)
