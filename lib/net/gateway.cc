#include "lib/net/gateway.hh"

#include <fmt/core.h>

#include "lib/net/packet.hh"
#include "lib/net/segmentation.hh"

namespace pawl {
namespace {

constexpr size_t ip_at = EthernetHeader::size;
constexpr uint16_t min_mtu = 68;  // RFC 791.

// ICMP headers without their checksums, as big-endian numbers.
constexpr uint64_t time_exceeded = uint64_t{11} << 56;
constexpr uint64_t fragmentation_needed = uint64_t{3} << 56 | uint64_t{4} << 48;

// RFC 1812 4.3.2.3 and 4.3.2.8.
constexpr size_t max_quoted = 576 - Ipv4Header::size - IcmpHeader::size;
constexpr Duration error_cost = 1ms;
constexpr int error_burst = 50;

bool forbids_fragments(const IpView& ip) {
    return (ip.packet[6] & 0x40) != 0;
}

// RFC 1812 4.3.2.7: no error about a later fragment, or about what may be an error.
bool may_draw_error(const IpView& ip) {
    if (!ip.has_transport_header()) return false;
    if (ip.protocol != IpView::icmp) return true;
    if (ip.transport.empty()) return false;
    const uint8_t type = ip.transport[0];
    return type == 0 || type == 8 || (type >= 13 && type <= 18);
}

// The largest IP packet that this one is on the wire.
size_t wire_size(const IpView& ip, const Offload& offload) {
    if (offload.segmentation == Offload::Segmentation::none) return ip.packet.size();
    const bool tcp = ip.protocol == IpView::tcp && ip.transport.size() > TcpHeader::data_offset_at;
    const size_t transport_header = tcp ? TcpHeader::claimed_size(ip.transport) : UdpHeader::size;
    return std::min(ip.packet.size(), ip.header_size() + transport_header + offload.segment_size);
}

Frame passed_on(Bytes frame) {
    Slice copy = Slice::copy_of(frame);
    copy.truncate(Gateway::pass_on(copy.writable()));
    return {std::move(copy)};
}

}  // namespace

std::string GatewayConfig::problem() const {
    if (!is_host(address.address)) return "ADDRESS must be an IPv4 host's, such as 10.0.0.1/24";
    if (!is_unicast(mac)) return "MAC must be a unicast address";
    if (mtu < min_mtu) return fmt::format("MTU must be at least {}", min_mtu);
    for (const Prefix& prefix : proxied) {
        if (!prefix.address.is_v4()) return fmt::format("{} is not IPv4", prefix.to_string());
    }
    for (const auto& [network, via] : routes) {
        if (!network.address.is_v4()) return fmt::format("{} is not IPv4", network.to_string());
        if (!address.contains(via) || !is_host(via) || owns(via)) {
            return fmt::format("the next hop {} must be another host in {}", via.to_string(),
                               address.to_string());
        }
    }
    return {};
}

bool GatewayConfig::proxies(const IpAddress& other) const {
    return std::ranges::any_of(proxied, [&](const Prefix& one) { return one.contains(other); });
}

bool GatewayConfig::is_host(const IpAddress& other) const {
    if (!other.is_v4() || !other.is_unicast()) return false;
    // Networks of one or two addresses have no broadcast address (RFC 3021).
    return address.length >= 31 ||
           other.to_v4() != (address.address.to_v4() | UINT32_MAX >> address.length);
}

std::optional<IpAddress> GatewayConfig::next_hop(const IpAddress& destination) const {
    if (!is_host(destination) || owns(destination)) return std::nullopt;
    std::optional<IpAddress> best;
    int longest = -1;
    const auto consider = [&](const Prefix& network, const IpAddress& via) {
        if (network.length <= longest || !network.contains(destination)) return;
        longest = network.length;
        best = via;
    };
    consider(address, destination);
    for (const Route& route : routes) consider(route.network, route.next_hop);
    return best;
}

Gateway::Arrival Gateway::classify(Bytes frame, const Offload& offload) const {
    const auto link = EthernetHeader::parse(frame);
    if (!link || !is_unicast(link->source)) return Arrival::invalid;
    const bool for_us = link->destination == config_.mac;
    if (link->type == EthernetHeader::Type::arp && (for_us || !is_unicast(link->destination))) {
        return Arrival::arp;
    }
    if (!for_us || link->type != EthernetHeader::Type::ipv4) return Arrival::foreign;

    const auto ip = IpView::parse(frame.subspan(ip_at));
    if (!ip || ip->version != 4 ||
        Checksum().add(ip->packet.first(ip->header_size())).finish() != 0 ||
        !config_.is_host(ip->source) || !config_.is_host(ip->destination) ||
        config_.owns(ip->source)) {
        return Arrival::invalid;
    }
    if (ip->destination == config_.address.address && !config_.proxies(ip->destination)) {
        return Arrival::local;
    }
    if (ip->packet[Ipv4Header::ttl_at] <= 1) return Arrival::expired;
    return wire_size(*ip, offload) > config_.mtu ? Arrival::too_big : Arrival::transit;
}

size_t Gateway::pass_on(MutableBytes frame) {
    const MutableBytes ip = frame.subspan(ip_at);
    --ip[Ipv4Header::ttl_at];
    // RFC 1624, equation 3: the word that holds the TTL has fallen by 0x100.
    const auto old_sum = static_cast<uint16_t>(~load<uint16_t>(ip, Ipv4Header::checksum_offset));
    store<uint16_t>(ip, Ipv4Header::checksum_offset, Checksum().add(old_sum).add(0xfeff).finish());
    return ip_at + load<uint16_t>(ip, 2);
}

void Gateway::receive(Bytes frame, Time now, Output& output) {
    const Arrival arrival = classify(frame, {});
    if (!serving_ || arrival == Arrival::foreign || arrival == Arrival::invalid) return;
    if (arrival == Arrival::arp) {
        if (const auto arp = ArpPacket::parse(frame.subspan(ip_at))) receive_arp(*arp, now, output);
        return;
    }
    const auto ip = IpView::parse(frame.subspan(ip_at));
    if (!ip) return;
    if (arrival == Arrival::transit) {
        output.to_chain.push_back(passed_on(frame));
    } else if (arrival == Arrival::local) {
        answer_echo(frame, *ip, output);
    } else if (arrival == Arrival::expired) {
        ++counters_.expired;
        send_error(frame, *ip, time_exceeded, now, output);
    } else if (forbids_fragments(*ip)) {
        ++counters_.too_big;
        send_error(frame, *ip, fragmentation_needed | config_.mtu, now, output);
    } else {
        ++counters_.fragmented;
        fragment_ipv4(passed_on(frame).data.bytes(), ip_at, config_.mtu, output.to_chain);
    }
}

bool Gateway::address(MutableBytes frame, Time now) {
    const bool is_ipv4 = frame.size() >= ip_at + Ipv4Header::size && frame[ip_at] >> 4 == 4;
    const auto next_hop = is_ipv4 ? config_.next_hop(IpAddress::v4(
                                        load<uint32_t>(frame, ip_at + Ipv4Header::destination_at)))
                                  : std::nullopt;
    if (!next_hop) {
        ++counters_.unroutable;
        return false;
    }
    const MacAddress* mac = neighbours_.find(*next_hop, now);
    EthernetHeader{mac ? *mac : MacAddress{}, config_.mac, EthernetHeader::Type::ipv4}.write(frame);
    if (!mac) neighbours_.hold(*next_hop, {Slice::copy_of(frame)}, now);
    return mac != nullptr;
}

void Gateway::set_serving(bool serving, Time now) {
    serving_ = serving;
    announcer_.set_running(serving, now);
}

void Gateway::poll(Time now, std::vector<Frame>& to_link) {
    if (announcer_.take_turn(now)) to_link.push_back(arp_request(config_.address.address));
    for (const IpAddress& target : neighbours_.due(now)) {
        if (serving_) to_link.push_back(arp_request(target));
    }
}

void Gateway::receive_arp(const ArpPacket& arp, Time now, Output& output) {
    if (arp.sender_mac == config_.mac || config_.owns(arp.sender)) {
        ++counters_.conflicts;
        return announcer_.contest(now);
    }
    if (!is_unicast(arp.sender_mac)) return;
    const bool for_us = config_.owns(arp.target);
    if (config_.address.contains(arp.sender)) {
        for (Frame& frame : neighbours_.learn(arp.sender, arp.sender_mac, for_us, now)) {
            std::ranges::copy(arp.sender_mac, frame.data.writable().begin());
            output.to_link.push_back(std::move(frame));
        }
    }
    if (for_us && arp.operation == ArpPacket::Operation::request) {
        output.to_link.push_back(arp_frame(
            arp.sender_mac,
            {ArpPacket::Operation::reply, config_.mac, arp.target, arp.sender_mac, arp.sender}));
    }
}

void Gateway::answer_echo(Bytes frame, const IpView& ip, Output& output) const {
    if (ip.protocol != IpView::icmp || ip.is_fragment()) return;
    const auto request = IcmpHeader::parse(ip.transport);
    if (!request || request->type != IcmpHeader::Type::echo_request ||
        Checksum().add(ip.transport).finish() != 0) {
        return;
    }
    const auto id_and_sequence = load<uint32_t>(ip.transport, 4);
    output.to_link.push_back(
        icmp_reply(frame, ip, id_and_sequence, ip.transport.subspan(IcmpHeader::size)));
}

void Gateway::send_error(Bytes frame, const IpView& ip, uint64_t header, Time now, Output& output) {
    const Time paid_until = std::max(errors_paid_until_, now) + error_cost;
    if (!may_draw_error(ip) || paid_until > now + error_burst * error_cost) {
        ++counters_.errors_withheld;
        return;
    }
    errors_paid_until_ = paid_until;
    const Bytes quoted = ip.packet.first(std::min(ip.packet.size(), max_quoted));
    output.to_link.push_back(icmp_reply(frame, ip, header, quoted));
}

// To the neighbour that the packet came from, so that it needs neither a route nor ARP.
Frame Gateway::icmp_reply(Bytes frame, const IpView& ip, uint64_t header, Bytes body) const {
    const auto size = static_cast<uint16_t>(IcmpHeader::size + body.size());
    Slice reply = Slice::allocate(ip_at + Ipv4Header::size + size);
    const MutableBytes out = reply.writable();
    const MacAddress neighbour = load_mac(frame, sizeof(MacAddress));
    IpHeader{config_.address.address, ip.source, IpView::icmp, size}.write_in_frame(
        neighbour, config_.mac, out);

    const MutableBytes message = out.last(size);
    store<uint64_t>(message, 0, header);
    std::ranges::copy(body, message.begin() + IcmpHeader::size);
    store<uint16_t>(message, IcmpHeader::checksum_offset, Checksum().add(message).finish());
    return {std::move(reply)};
}

Frame Gateway::arp_request(const IpAddress& target) const {
    return arp_frame(
        broadcast_mac,
        {.sender_mac = config_.mac, .sender = config_.address.address, .target = target});
}

}  // namespace pawl
