#include <click/config.h>

#include "elements/ftc/nat/rewriter_args.hh"

#include <arpa/inet.h>

#include <stdexcept>

#include "elements/common/pawl_args.hh"
#include "elements/ftc/nat/ftc_ip_rewriter_patterns.hh"
#include "lib/base/hash.hh"

CLICK_DECLS

using pawl::nat::Pattern;
using pawl::nat::PortRange;
using pawl::nat::Rule;

void reject_setting(const String& why) {
    throw std::invalid_argument(std::string(view_of(why)));
}

namespace {

String quoted(const String& word) {
    return "'" + word + "'";
}

Vector<String> words_of(const String& text) {
    Vector<String> words;
    cp_spacevec(text, words);
    return words;
}

uint16_t port(const String& word, int lowest = 1) {
    int number = 0;
    if (!IntArg().parse(word, number) || number < lowest || number > UINT16_MAX) {
        reject_setting(quoted(word) + " is not a port");
    }
    return number;
}

PortRange port_range(const String& word, int lowest) {
    const int dash = word.find_left('-');
    if (dash < 0) return {port(word), port(word)};
    const PortRange range{port(word.substring(0, dash), lowest), port(word.substring(dash + 1))};
    if (range.low > range.high) reject_setting("the range " + quoted(word) + " runs backwards");
    return range;
}

}  // namespace

// An echo's identifier may be zero.
PortRange RewriterParser::source_ports(const String& word) {
    const char last = word.back();
    if (last != '#' && last != '?') return port_range(word, 0);
    PortRange range = port_range(word.substring(0, word.length() - 1), 0);
    range.order = last == '#' ? PortRange::Order::sequential : PortRange::Order::random;
    return range;
}

uint8_t RewriterParser::output(const String& word) const {
    int number = 0;
    if (!IntArg().parse(word, number) || number < 0 || number >= owner_->noutputs()) {
        reject_setting(quoted(word) + " is not one of the element's " + String(owner_->noutputs()) +
                       " outputs");
    }
    if (number > UINT8_MAX) reject_setting("outputs beyond 255 are not supported");
    return number;
}

uint32_t RewriterParser::address(const String& word) const {
    IPAddress parsed;
    if (!IPAddressArg().parse(word, parsed, ArgContext(owner_))) {
        reject_setting(quoted(word) + " is not an IPv4 address");
    }
    return ntohl(parsed.addr());
}

// One address, FIRST-LAST, or the hosts of a network.
void RewriterParser::read_sources(const String& word, Pattern& pattern) const {
    IPAddress first;
    IPAddress mask;
    const int dash = word.find_left('-');
    if (word.find_left('/') >= 0 && IPPrefixArg().parse(word, first, mask, ArgContext(owner_))) {
        const uint32_t hosts = ~ntohl(mask.addr());
        if ((ntohl(first.addr()) & hosts) != 0 || (hosts & (hosts + 1)) != 0) {
            reject_setting(quoted(word) + " is not a network: for one address, leave out the mask");
        }
        const bool has_broadcast = hosts > 1;
        pattern.source = ntohl(first.addr()) + (has_broadcast ? 1 : 0);
        pattern.source_count = has_broadcast ? hosts - 1 : hosts + 1;
    } else if (dash <= 0 || IPAddressArg().parse(word, first, ArgContext(owner_))) {
        pattern.source = address(word);
    } else {
        pattern.source = address(word.substring(0, dash));
        const uint32_t last = address(word.substring(dash + 1));
        if (last < pattern.source) reject_setting("the range " + quoted(word) + " runs backwards");
        pattern.source_count = last - pattern.source + 1;
    }
}

Pattern RewriterParser::pattern(const Vector<String>& words, const String& name) const {
    if (words.size() < 2 || words.size() > 4) {
        reject_setting("expected a pattern: SADDR SPORT DADDR DPORT");
    }
    // Click's short forms are SADDR DADDR and SADDR DADDR SPORT.
    const bool is_full = words.size() == 4;
    const String sport = is_full ? words[1] : words.size() == 3 ? words[2] : String("-");
    const String& daddr = words[is_full ? 2 : 1];

    Pattern result;
    result.id = pawl::fast_hash(pawl::as_bytes(view_of(name)), 0);
    if (words[0] != "-") read_sources(words[0], result);
    if (sport != "-") result.source_ports = source_ports(sport);
    if (daddr != "-") result.destination.address = address(daddr);
    if (is_full && words[3] != "-") result.destination.port = port(words[3]);
    return result;
}

Rule RewriterParser::rule(const String& text, int input) const {
    String rest = text;
    const String verb = cp_shift_spacevec(rest);
    Vector<String> words = words_of(rest);
    if ((verb == "drop" || verb == "discard") && words.empty()) return {};
    if ((verb == "pass" || verb == "nochange" || verb == "passthrough") && words.size() <= 1) {
        return {.action = Rule::Action::pass, .output = output(words.empty() ? "0" : words[0])};
    }
    if (!(verb == "keep" && words.size() == 2) && !(verb == "pattern" && words.size() > 2)) {
        reject_setting(
            "expected 'pattern SADDR SPORT DADDR DPORT FOUTPUT ROUTPUT', 'pattern NAME FOUTPUT "
            "ROUTPUT', 'keep FOUTPUT ROUTPUT', 'pass OUTPUT' or 'drop' (mapper elements are not "
            "supported)");
    }
    Rule result{.action = Rule::Action::map,
                .output = output(words[words.size() - 2]),
                .reply_output = output(words.back())};
    words.resize(words.size() - 2);
    if (words.size() == 1) {
        const Pattern* named = FTCIPRewriterPatterns::find(words[0], owner_);
        if (named == nullptr) reject_setting("no FTCIPRewriterPatterns has " + quoted(words[0]));
        result.pattern = *named;
    } else if (!words.empty()) {
        result.pattern = pattern(words, owner_->name() + " " + String(input));
    }
    return result;
}

void RewriterParser::add_forward(const String& text, const Pattern& pool,
                                 pawl::nat::Boundary& boundary) const {
    const Vector<String> words = words_of(text);
    if (words.size() < 3 || words.size() > 4 || (words[0] != "tcp" && words[0] != "udp")) {
        reject_setting("expected 'tcp|udp [ADDRESS:]PORT[-PORT] SERVER [PORT]'");
    }
    const uint8_t protocol = words[0] == "tcp" ? pawl::IpView::tcp : pawl::IpView::udp;
    const int colon = words[1].find_right(':');
    const uint32_t outer = colon < 0 ? pool.source : address(words[1].substring(0, colon));
    const PortRange ports = port_range(words[1].substring(colon + 1), 1);
    const uint32_t server = address(words[2]);
    const uint32_t first = words.size() == 4 ? port(words[3]) : ports.low;

    if (!pool.has_source(outer)) reject_setting(quoted(words[1]) + " is not at a public address");
    if (pool.has_source(server) || !pawl::IpAddress::v4(server).is_unicast()) {
        reject_setting(quoted(words[2]) + " cannot be a server inside");
    }
    if (first + ports.size() - 1 > UINT16_MAX) reject_setting("the server's ports pass 65535");
    for (uint32_t offset = 0; offset < ports.size(); ++offset) {
        const pawl::nat::Port from{{outer, static_cast<uint16_t>(ports.low + offset)}, protocol};
        const pawl::nat::Socket to{server, static_cast<uint16_t>(first + offset)};
        if (!boundary.forwards.emplace(from, to).second) {
            reject_setting("port " + String(ports.low + offset) + " is forwarded twice");
        }
    }
}

CLICK_ENDDECLS
