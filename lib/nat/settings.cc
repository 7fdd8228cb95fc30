#include "lib/nat/settings.hh"

#include <algorithm>

namespace pawl::nat {

void Timeouts::raise_to(uint32_t least_for_tcp, uint32_t least_for_others) {
    for (uint32_t* one : {&tcp.opening, &tcp.established, &tcp.closed}) {
        *one = std::max(*one, least_for_tcp);
    }
    for (uint32_t* one : {&datagram, &stream}) *one = std::max(*one, least_for_others);
}

int Settings::highest_session_output() const {
    uint8_t highest = 0;
    for (const Rule& rule : rules) {
        if (rule.action != Rule::Action::map) continue;
        highest = std::max({highest, rule.output, rule.reply_output});
    }
    return highest;
}

const char* Settings::flaw() const {
    if (!boundary) {
        const auto has_pool = [](const Rule& rule) { return rule.pattern.source_count != 1; };
        return std::ranges::any_of(rules, has_pool) ? "a range of addresses needs OUTSIDE"
                                                    : nullptr;
    }
    if (rules.size() != 2 || rules[boundary->outside_input].action != Rule::Action::drop) {
        return "OUTSIDE needs two inputs, and 'drop' for the one that it names";
    }
    const Rule& rule = inside_rule();
    const Pattern& pool = rule.pattern;
    if (!pool.source_ports || pool.destination != Socket() || rule.output == rule.reply_output) {
        return "OUTSIDE needs 'pattern ADDRESSES PORTS - -' and two outputs for the inside";
    }
    if (!IpAddress::v4(pool.source).is_unicast() ||
        !IpAddress::v4(pool.source + pool.source_count - 1).is_unicast()) {
        return "OUTSIDE needs a unicast public address";
    }
    return nullptr;
}

}  // namespace pawl::nat
