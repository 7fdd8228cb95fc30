#include "lib/firewall/firewall.hh"

#include "lib/middlebox/inspection.hh"
#include "lib/net/wire.hh"

namespace pawl::firewall {
namespace {

using namespace middlebox;

bool allows(const Rules::Rule* rule) {
    return rule != nullptr && rule->allows;
}

// The next host would read another header than the rules did.
bool contradicts_link(Bytes link, const IpView& ip) {
    if (ip_offset_in_frame(link) != link.size()) return false;
    const EthernetHeader::Type type{load<uint16_t>(link, link.size() - 2)};
    return (type == EthernetHeader::Type::ipv4) != (ip.version == 4);
}

// A quoted TCP header may end before its flags.
bool could_be_reply(const IpView& ip) {
    if (ip.protocol == IpView::tcp && ip.transport.size() >= TcpHeader::min_size) {
        const uint8_t flags = TcpTracker::flags_of(ip.transport);
        return are_sound_tcp_flags(flags) && !TcpTracker::is_opening(flags);
    }
    const IcmpKind kind = icmp_kind(ip);
    return kind == IcmpKind::not_icmp || kind == IcmpKind::reply;
}

}  // namespace

bool Firewall::admits(state::Transaction& transaction, Side from, Bytes link, const IpView& ip) {
    const Arrival packet{transaction, from, link, ip};
    if (ip.is_source_routed()) return packet.drop(drops_.source_routed);
    if (!has_sound_transport(ip) || contradicts_link(link, ip)) {
        return packet.drop(drops_.malformed);
    }
    if (settings_.discovery && is_ipv6_discovery(ip)) return true;
    return settings_.stateful ? admits_by_state(packet) : admits_without_state(packet);
}

bool Firewall::admits_other(state::Transaction& transaction, Bytes frame, bool marked_as_ip) {
    if (settings_.discovery && is_arp(frame)) return true;
    const bool is_ip = marked_as_ip || ip_offset_in_frame(frame);
    if (!is_ip && settings_.non_ip) return true;
    transaction.tally(is_ip ? drops_.malformed : drops_.non_ip);
    return false;
}

bool Firewall::admits_by_state(const Arrival& packet) {
    const auto& [transaction, from, link, ip] = packet;
    if (ip.protocol == IpView::tcp && !are_sound_tcp_flags(TcpTracker::flags_of(ip.transport))) {
        return packet.drop(drops_.malformed);
    }
    const std::optional<FlowKey> key = FlowKey::of(from, ip);
    if (!key) {
        return (icmp_kind(ip) == IcmpKind::error && is_about_a_flow(packet)) ||
               obey(packet, rules_.match(from, link, ip));
    }
    const std::optional<FlowLife> flow = flows_.find(transaction, *key);
    if (!flow || !flow->goes_on_with(ip, transaction.seconds())) {
        return opens_flow(packet, *key);
    }
    flows_.update(transaction, *key, *flow, from, ip);
    return true;
}

bool Firewall::opens_flow(const Arrival& packet, const FlowKey& key) {
    const auto& [transaction, from, link, ip] = packet;
    bool expects_answer = icmp_kind(ip) != IcmpKind::reply;
    if (ip.protocol == IpView::tcp) {
        const uint8_t flags = TcpTracker::flags_of(ip.transport);
        if (!settings_.midstream && !TcpTracker::is_opening(flags)) return obey(packet, nullptr);
        expects_answer = (flags & TcpHeader::rst) == 0;
    }
    if (!obey(packet, rules_.match(from, link, ip))) return false;
    if (!expects_answer) return true;
    if (!flows_.has_room_for(transaction, key)) return packet.drop(drops_.overflows);
    flows_.update(transaction, key, {.opener = from}, from, ip);
    return true;
}

// An error neither renews a flow nor ends it (RFC 5508 REQ-6).
bool Firewall::is_about_a_flow(const Arrival& error) const {
    const std::optional<IpView> quoted = quoted_packet(error.ip);
    const auto key = quoted ? FlowKey::of(opposite(error.from), *quoted) : std::nullopt;
    return key && flows_.find(error.transaction, *key);
}

bool Firewall::admits_without_state(const Arrival& packet) {
    Rules::Rule* rule = rules_.match(packet.from, packet.link, packet.ip);
    if (!allows(rule) && settings_.replies) {
        Rules::Rule* invitation = rule_that_invited(packet.from, packet.link, packet.ip);
        if (allows(invitation)) rule = invitation;
    }
    return obey(packet, rule);
}

// The rule for the packet that this one answers or, as an ICMP error, is about.
Rules::Rule* Firewall::rule_that_invited(Side from, Bytes link, const IpView& ip) {
    if (could_be_reply(ip)) return rules_.match_mirrored(from, link, ip);
    if (icmp_kind(ip) != IcmpKind::error) return nullptr;
    const std::optional<IpView> quoted = quoted_packet(ip);
    if (!quoted) return nullptr;
    Rules::Rule* rule = rules_.match(opposite(from), {}, *quoted);
    if (allows(rule) || !could_be_reply(*quoted)) return rule;
    return rules_.match_mirrored(opposite(from), {}, *quoted);
}

bool Firewall::obey(const Arrival& packet, Rules::Rule* rule) {
    if (rule != nullptr) packet.transaction.tally(rule->hits);
    return allows(rule) || packet.drop(drops_.denied);
}

}  // namespace pawl::firewall
