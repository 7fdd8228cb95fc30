#include "driver/stock/support/ip_summary.hh"

#include <fmt/core.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>

#include <algorithm>

#include "driver/stock/support/contents.hh"
#include "lib/filter/names.hh"

namespace pawl::stock {
namespace {

std::string dotted(IPAddress address) {
    return address.unparse().str();
}

std::string hosts(const IPHeader& ip) {
    return fmt::format("{} > {}: ", dotted(ip.source()), dotted(ip.destination()));
}

std::string endpoints(const IPHeader& ip, Bytes ports) {
    return fmt::format("{}.{} > {}.{}: ", dotted(ip.source()), load<uint16_t>(ports, 0),
                       dotted(ip.destination()), load<uint16_t>(ports, 2));
}

std::string name_or_number(filter::NameTable names, unsigned number, std::string_view prefix) {
    const std::string_view name = filter::find_name(names, number);
    return name.empty() ? fmt::format("{}{}", prefix, number) : std::string(name);
}

std::string summarize_tcp(const IPHeader& ip, Bytes tcp, uint32_t packet_length) {
    if (tcp.size() < 4) return hosts(ip) + "truncated-tcp";
    if (tcp.size() < 14) return endpoints(ip, tcp) + "truncated-tcp";

    const auto has = [&](unsigned flag) { return (tcp[13] & flag) != 0; };
    std::string letters;
    for (const auto& [flag, letter] :
         {std::pair{TH_SYN, 'S'}, {TH_FIN, 'F'}, {TH_RST, 'R'}, {TH_PUSH, 'P'}}) {
        if (has(flag)) letters += letter;
    }
    const uint32_t sequence = load<uint32_t>(tcp, 4);
    const int length =
        ip.payload_length() - (tcp[12] >> 4) * 4 + int{has(TH_SYN)} + int{has(TH_FIN)};
    std::string text =
        fmt::format("{}{} {}:{}({},{},{})", endpoints(ip, tcp), letters.empty() ? "." : letters,
                    sequence, sequence + length, length, packet_length, ip.total_length());
    if (has(TH_ACK)) text += fmt::format(" ack {}", load<uint32_t>(tcp, 8));
    return text +
           (tcp.size() < 16 ? "truncated-tcp" : fmt::format(" win {}", load<uint16_t>(tcp, 14)));
}

std::string summarize_udp(const IPHeader& ip, Bytes udp) {
    if (udp.size() < 4) return hosts(ip) + "truncated-udp";
    if (udp.size() < 8) return endpoints(ip, udp) + "truncated-udp";
    return fmt::format("{}udp {}", endpoints(ip, udp), load<uint16_t>(udp, 4));
}

std::string summarize_unreachable(Bytes icmp) {
    const unsigned code = icmp[1];
    const std::string reason = name_or_number(filter::icmp_code_names(ICMP_UNREACH), code, "code ");
    const IPHeader quoted(skip(icmp, ICMP_MINLEN));
    if (!quoted.complete()) return fmt::format("icmp unreachable {} truncated-icmp", reason);

    std::string text = fmt::format("icmp {} unreachable {}", dotted(quoted.destination()), reason);
    if (code == ICMP_UNREACH_PROTOCOL) {
        text += ' ' + name_or_number(filter::protocol_names(), quoted.protocol(), "");
    } else if (code == ICMP_UNREACH_PORT) {
        const Bytes ports = skip(icmp, ICMP_MINLEN + quoted.size());
        text += ' ' + name_or_number(filter::protocol_names(), quoted.protocol(), "protocol ");
        text += ports.size() < 4 ? "truncated-icmp" : fmt::format("/{}", load<uint16_t>(ports, 2));
    } else if (const uint16_t mtu = load<uint16_t>(icmp, 6);
               code == ICMP_UNREACH_NEEDFRAG && mtu > 0) {
        text += fmt::format(" (mtu {})", mtu);
    }
    return text;
}

std::string summarize_icmp(Bytes icmp, bool swap_echo) {
    if (icmp.size() < 2) return "truncated-icmp";
    const unsigned type = icmp[0];
    const unsigned code = icmp[1];
    if (type == ICMP_UNREACH) return summarize_unreachable(icmp);

    std::string text = "icmp " + name_or_number(filter::icmp_type_names(), type, "type ");
    if (type == ICMP_ECHO || type == ICMP_ECHOREPLY) {
        if (icmp.size() < ICMP_MINLEN) return text + " truncated-icmp";
        const auto number = [&](size_t at) {
            return swap_echo ? load<uint16_t>(icmp, at) : icmp[at] | icmp[at + 1] << 8;
        };
        return fmt::format("{} ({}, {})", text, number(4), number(6));
    }
    const filter::NameTable codes = filter::icmp_code_names(type);
    if (code != 0 || !codes.empty()) text += ' ' + name_or_number(codes, code, "code ");
    return text;
}

std::string summarize_transport(const Packet* packet, const IPHeader& ip, bool swap_echo) {
    const Bytes payload = at_most(transport_bytes(packet), std::max(ip.payload_length(), 0));
    const bool first = ip.fragment_offset() == 0;
    switch (ip.protocol()) {
        case IPPROTO_TCP:
            return first ? summarize_tcp(ip, payload, packet->length()) : hosts(ip) + "tcp";
        case IPPROTO_UDP: return first ? summarize_udp(ip, payload) : hosts(ip) + "udp";
        case IPPROTO_ICMP: return hosts(ip) + (first ? summarize_icmp(payload, swap_echo) : "icmp");
        default: return fmt::format("{}ip-proto-{}", hosts(ip), ip.protocol());
    }
}

}  // namespace

std::string summarize_ip(const Packet* packet, bool swap_echo) {
    const IPHeader ip(network_bytes(packet));
    std::string text = summarize_transport(packet, ip, swap_echo);
    if (ip.more_fragments() || ip.fragment_offset() != 0) {
        text += fmt::format(" (frag {}:{}@{}{})", ip.id(), ip.payload_length(),
                            ip.fragment_offset(), ip.more_fragments() ? "+" : "");
    }
    return text;
}

}  // namespace pawl::stock
