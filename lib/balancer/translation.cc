#include "lib/balancer/translation.hh"

#include "lib/nat/rewrite.hh"
#include "lib/net/checksum_change.hh"
#include "lib/net/tcp_header.hh"
#include "lib/net/wire.hh"

namespace pawl::balancer {
namespace {

using Kind = Translation::Kind;
using middlebox::Side;

IpView quote_in(const IpView& error) {
    return IpView::parse_quoted(error.transport.subspan(IcmpHeader::size)).value();
}

nat::Flow moved(const IpView& ip, Side from, const Endpoint& server) {
    nat::Flow flow = nat::Flow::of(ip).value();
    (from == Side::inside ? flow.destination : flow.source) = {server.address.to_v4(), server.port};
    return flow;
}

void apply_ipv4(const Translation& change, const IpView& ip, MutableBytes packet) {
    const auto& [kind, from, server] = change;
    if (ip.has_transport_header()) {
        if (kind == Kind::flow) return nat::rewrite_flow(packet, moved(ip, from, server));
        nat::rewrite_quote(packet, moved(quote_in(ip), opposite(from), server));
    }
    nat::rewrite_addresses(packet, (from == Side::inside ? ip.source : server.address).to_v4(),
                           (from == Side::inside ? server.address : ip.destination).to_v4());
}

// In UDP, a checksum of zero means none.
void adjust_checksum(MutableBytes header, size_t at, const ChecksumChange& edits, bool is_udp) {
    if (at + 2 > header.size()) return;  // A quote may end before it.
    const auto old = load<uint16_t>(header, at);
    if (is_udp && old == 0) return;
    const uint16_t checksum = edits.applied_to(old);
    store<uint16_t>(header, at, is_udp && checksum == 0 ? 0xffff : checksum);
}

void apply_ipv6(const Translation& change, const IpView& ip, MutableBytes packet) {
    const bool is_destination = change.from == Side::inside;
    const MutableBytes address =
        packet.subspan(is_destination ? Ipv6Header::destination_at : Ipv6Header::source_at, 16);
    ChecksumChange edits;
    edits.replace(address, change.server.address.bytes());
    if (!ip.has_transport_header()) return;

    const MutableBytes header = packet.subspan(ip.header_size(), ip.transport.size());
    if (change.kind == Kind::error) {
        const MutableBytes quote = header.subspan(IcmpHeader::size);
        const Translation inner{Kind::flow, opposite(change.from), change.server};
        const uint16_t sum_before = Checksum().add(quote).partial();
        apply_ipv6(inner, quote_in(ip), quote);
        edits.note(sum_before, Checksum().add(quote).partial());
        return adjust_checksum(header, IcmpHeader::checksum_offset, edits, false);
    }
    edits.replace(header, is_destination ? 2 : 0, change.server.port);
    const bool is_udp = ip.protocol == IpView::udp;
    adjust_checksum(header, is_udp ? UdpHeader::checksum_offset : TcpHeader::checksum_offset, edits,
                    is_udp);
}

}  // namespace

void Translation::apply(MutableBytes packet) const {
    if (kind == Kind::none) return;
    const IpView ip = IpView::parse(packet).value();
    packet = packet.first(ip.packet.size());
    if (ip.version == 4) {
        apply_ipv4(*this, ip, packet);
    } else {
        apply_ipv6(*this, ip, packet);
    }
}

}  // namespace pawl::balancer
