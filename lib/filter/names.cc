#include "lib/filter/names.hh"

#include <arpa/inet.h>

#include "lib/base/digits.hh"

namespace pawl::filter {
namespace {

constexpr NamedNumber protocols[] = {
    {"icmp", 1}, {"igmp", 2},  {"ipip", 4}, {"tcp", 6},
    {"udp", 17}, {"dccp", 33}, {"gre", 47}, {"sctp", 132},
};

constexpr NamedNumber ports[] = {
    {"echo", 7},      {"discard", 9},      {"daytime", 13},      {"chargen", 19},
    {"ftp-data", 20}, {"ftp", 21},         {"ssh", 22},          {"telnet", 23},
    {"smtp", 25},     {"domain", 53},      {"dns", 53},          {"bootps", 67},
    {"bootpc", 68},   {"tftp", 69},        {"finger", 79},       {"www", 80},
    {"pop3", 110},    {"sunrpc", 111},     {"auth", 113},        {"nntp", 119},
    {"ntp", 123},     {"netbios-ns", 137}, {"netbios-dgm", 138}, {"netbios-ssn", 139},
    {"snmp", 161},    {"snmp-trap", 162},  {"irc", 194},         {"imap3", 220},
    {"https", 443},   {"rip", 520},        {"route", 520},       {"imaps", 993},
    {"pop3s", 995},   {"pptp", 1723},
};

constexpr NamedNumber named_tcp_flags[] = {
    {"fin", 0x01}, {"syn", 0x02}, {"rst", 0x04}, {"psh", 0x08}, {"ack", 0x10}, {"urg", 0x20},
};

constexpr NamedNumber icmp_types[] = {
    {"echo-reply", 0},
    {"unreachable", 3},
    {"sourcequench", 4},
    {"redirect", 5},
    {"echo", 8},
    {"routeradvert", 9},
    {"routersolicit", 10},
    {"timeexceeded", 11},
    {"parameterproblem", 12},
    {"timestamp", 13},
    {"timestamp-reply", 14},
    {"inforeq", 15},
    {"inforeq-reply", 16},
    {"maskreq", 17},
    {"maskreq-reply", 18},
};

constexpr NamedNumber icmp6_types[] = {
    {"unreachable", 1},      {"toobig", 2},         {"timeexceeded", 3},
    {"parameterproblem", 4}, {"echo", 128},         {"echo-reply", 129},
    {"routersolicit", 133},  {"routeradvert", 134}, {"neighborsolicit", 135},
    {"neighboradvert", 136}, {"redirect", 137},
};

constexpr NamedNumber unreachable_codes[] = {
    {"net", 0},
    {"host", 1},
    {"protocol", 2},
    {"port", 3},
    {"needfrag", 4},
    {"srcroutefail", 5},
    {"netunknown", 6},
    {"hostunknown", 7},
    {"isolated", 8},
    {"netprohibited", 9},
    {"hostprohibited", 10},
    {"tosnet", 11},
    {"toshost", 12},
    {"filterprohibited", 13},
    {"hostprecedence", 14},
    {"precedencecutoff", 15},
};

constexpr NamedNumber redirect_codes[] = {
    {"net", 0},
    {"host", 1},
    {"tosnet", 2},
    {"toshost", 3},
};

constexpr NamedNumber time_exceeded_codes[] = {
    {"transit", 0},
    {"reassembly", 1},
};

constexpr NamedNumber parameter_problem_codes[] = {
    {"erroratptr", 0},
    {"missingopt", 1},
    {"length", 2},
};

}  // namespace

std::optional<uint32_t> find_number(NameTable table, std::string_view name) {
    for (const NamedNumber& entry : table) {
        if (entry.name == name) return entry.number;
    }
    return std::nullopt;
}

std::string_view find_name(NameTable table, uint32_t number) {
    for (const NamedNumber& entry : table) {
        if (entry.number == number) return entry.name;
    }
    return {};
}

NameTable protocol_names() {
    return protocols;
}

NameTable tcp_flag_names() {
    return named_tcp_flags;
}

NameTable icmp_type_names() {
    return icmp_types;
}

NameTable icmp6_type_names() {
    return icmp6_types;
}

NameTable icmp_code_names(uint32_t type) {
    switch (type) {
        case 3: return unreachable_codes;
        case 5: return redirect_codes;
        case 11: return time_exceeded_codes;
        case 12: return parameter_problem_codes;
        default: return {};
    }
}

std::optional<int64_t> parse_integer(std::string_view word) {
    const bool negative = word.starts_with('-');
    if (negative) word.remove_prefix(1);
    int base = word.starts_with('0') ? 8 : 10;
    if (word.starts_with("0x") || word.starts_with("0X")) base = 16;
    if (word.starts_with("0b") || word.starts_with("0B")) base = 2;
    if (base == 16 || base == 2) word.remove_prefix(2);
    const std::optional<uint32_t> magnitude = parse_digits<uint32_t>(word, base);
    if (!magnitude) return std::nullopt;
    return negative ? -int64_t{*magnitude} : int64_t{*magnitude};
}

std::optional<uint32_t> Names::address(const std::string& word) const {
    in_addr parsed{};
    if (inet_pton(AF_INET, word.c_str(), &parsed) != 1) return std::nullopt;
    return ntohl(parsed.s_addr);
}

std::optional<Names::Prefix> Names::prefix(const std::string& word) const {
    const size_t slash = word.find('/');
    if (slash == std::string::npos) return std::nullopt;
    const std::optional<uint32_t> base = address(word.substr(0, slash));
    const std::string suffix = word.substr(slash + 1);
    std::optional<uint32_t> mask = address(suffix);
    if (const auto bits = parse_digits<uint32_t>(suffix, 10); bits && *bits <= 32) {
        mask = static_cast<uint32_t>(UINT64_MAX << (32 - *bits));
    }
    if (!base || !mask) return std::nullopt;
    return Prefix{*base, *mask};
}

std::optional<uint64_t> Names::ethernet_address(const std::string& word) const {
    constexpr size_t length = sizeof "00:00:00:00:00:00" - 1;
    if (word.size() != length || (word[2] != ':' && word[2] != '-')) return std::nullopt;
    uint64_t result = 0;
    for (size_t at = 0; at < length; at += 3) {
        const auto byte = parse_digits<uint32_t>(std::string_view(word).substr(at, 2), 16);
        if (!byte || (at > 0 && word[at - 1] != word[2])) return std::nullopt;
        result = result << 8 | *byte;
    }
    return result;
}

std::optional<uint32_t> Names::protocol(const std::string& word) const {
    return find_number(protocols, word);
}

std::optional<uint32_t> Names::port(const std::string& word, uint32_t /*protocol*/) const {
    return find_number(ports, word);
}

}  // namespace pawl::filter
