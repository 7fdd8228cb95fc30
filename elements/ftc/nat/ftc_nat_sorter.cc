#include <click/config.h>

#include "elements/ftc/nat/ftc_nat_sorter.hh"

#include "lib/middlebox/inspection.hh"
#include "lib/nat/flow.hh"

CLICK_DECLS

namespace {

enum FirstOutput { echoes = 0, errors = 2, arp = 4 };

// Bytes 12 and 13 of a bare IP packet may look like the type of ARP.
bool is_arp(const Packet& packet) {
    if (packet.has_network_header() && packet.network_header() == packet.data()) return false;
    return pawl::middlebox::is_arp({packet.data(), packet.length()});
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

void FTCNATSorter::report(pawl::Exposition& out) {
    FTCElement::report(out);
    report_drops(out, "untranslatable", drops_);
}

CLICK_ENDDECLS
EXPORT_ELEMENT(FTCNATSorter)
