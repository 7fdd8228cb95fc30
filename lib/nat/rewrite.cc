#include "lib/nat/rewrite.hh"

#include <algorithm>

#include "lib/net/checksum_change.hh"
#include "lib/net/tcp_header.hh"

namespace pawl::nat {
namespace {

constexpr size_t echo_id_at = 4;

MutableBytes transport_of(MutableBytes packet) {
    return packet.subspan((packet[0] & 0xf) * size_t{4});
}

ChecksumChange replace_addresses(MutableBytes packet, uint32_t source, uint32_t destination) {
    ChecksumChange change;
    change.replace(packet, Ipv4Header::source_at, source);
    change.replace(packet, Ipv4Header::destination_at, destination);
    change.apply(packet, Ipv4Header::checksum_offset);
    return change;
}

// Zero means "no checksum" in UDP, and is wrong over an echo reply that is all zeros. The other
// form of zero is right in both.
void apply_avoiding_zero(const ChecksumChange& change, MutableBytes header, size_t at) {
    const uint16_t checksum = change.applied_to(load<uint16_t>(header, at));
    store<uint16_t>(header, at, checksum == 0 ? 0xffff : checksum);
}

}  // namespace

void rewrite_flow(MutableBytes packet, const Flow& to) {
    ChecksumChange change = replace_addresses(packet, to.source.address, to.destination.address);
    const MutableBytes header = transport_of(packet);
    if (to.protocol == IpView::icmp) {
        const Socket& asker = header[0] == Icmp::echo_request ? to.source : to.destination;
        ChecksumChange without_pseudo_header;
        without_pseudo_header.replace(header, echo_id_at, asker.port);
        return apply_avoiding_zero(without_pseudo_header, header, IcmpHeader::checksum_offset);
    }
    change.replace(header, 0, uint32_t{to.source.port} << 16 | to.destination.port);
    if (to.protocol == IpView::udp) {
        if (load<uint16_t>(header, UdpHeader::checksum_offset) == 0) return;
        apply_avoiding_zero(change, header, UdpHeader::checksum_offset);
    } else if (header.size() >= TcpHeader::checksum_offset + 2) {
        change.apply(header, TcpHeader::checksum_offset);
    }
}

void rewrite_quote(MutableBytes error, const Flow& to) {
    const MutableBytes message = transport_of(error);
    const MutableBytes quote = message.subspan(IcmpHeader::size);
    constexpr size_t longest_edited = 60 + TcpHeader::checksum_offset + 2;
    const MutableBytes edited = quote.first(std::min(quote.size(), longest_edited));
    const uint16_t sum_before = Checksum().add(edited).partial();
    rewrite_flow(quote, to);
    ChecksumChange change;
    change.note(sum_before, Checksum().add(edited).partial());
    change.apply(message, IcmpHeader::checksum_offset);
}

void rewrite_addresses(MutableBytes packet, uint32_t source, uint32_t destination) {
    replace_addresses(packet, source, destination);
}

void rewrite_id(MutableBytes packet, uint16_t id) {
    ChecksumChange change;
    change.replace(packet, Ipv4Header::id_at, id);
    change.apply(packet, Ipv4Header::checksum_offset);
}

}  // namespace pawl::nat
