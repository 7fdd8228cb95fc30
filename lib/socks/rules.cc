#include "lib/socks/rules.hh"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "lib/base/digits.hh"
#include "lib/http/syntax.hh"
#include "lib/socks/guard.hh"
#include "lib/socks/messages.hh"

namespace pawl::socks {
namespace {

uint8_t bits_in(const IpAddress& address) {
    return address.is_v4() ? 32 : 128;
}

bool leads_into(const Prefix& network, const IpAddress& address) {
    return network.contains(address) || network.contains(after_nat64(address));
}

std::string_view without_root(std::string_view name) {
    return name.ends_with('.') ? name.substr(0, name.size() - 1) : name;
}

std::optional<Prefix> parse_network(std::string_view text) {
    const auto address = IpAddress::parse(text);
    return address ? Prefix{*address, bits_in(*address)} : Prefix::parse(text);
}

uint16_t port_or_zero(std::string_view text) {
    return parse_digits<uint16_t>(text).value_or(0);
}

std::optional<std::pair<uint16_t, uint16_t>> parse_ports(std::string_view text) {
    const size_t dash = text.find('-');
    const uint16_t first = port_or_zero(text.substr(0, dash));
    const uint16_t last =
        dash == std::string_view::npos ? first : port_or_zero(text.substr(dash + 1));
    if (first == 0 || last < first) return std::nullopt;
    return std::pair(first, last);
}

std::optional<std::string> parse_name(std::string_view text) {
    const bool below = text.starts_with("*.");
    const auto name = host_name(text.substr(below ? 2 : 0));
    // A request for an address has no name, so such a rule would never match.
    if (!name || IpAddress::parse(*name)) return std::nullopt;
    return fmt::format("{}{}", below ? "." : "", without_root(*name));
}

bool name_matches(std::string_view pattern, std::string_view name) {
    return pattern.starts_with('.') ? name.ends_with(pattern) : name == pattern;
}

// Only a user's name has a case that matters.
std::string canonical_text(std::vector<std::string> words) {
    for (size_t at = 2; at < words.size(); at += 2) {
        if (words[at - 1] == "user") continue;
        std::ranges::transform(words[at], words[at].begin(), http::lower);
    }
    return fmt::format("{}\n", fmt::join(words, " "));
}

}  // namespace

Rules::Rule Rules::Rule::parse(const std::vector<std::string>& words) {
    if (words[0] != "allow" && words[0] != "deny") {
        throw std::invalid_argument("it must start with allow or deny");
    }
    Rule rule{.allows = words[0] == "allow"};
    if (words.size() == 2 && words[1] == "all") return rule;
    if (words.size() == 1 || words.size() % 2 == 0) {
        throw std::invalid_argument("expected all, or conditions such as `to 10.0.0.0/8 port 80`");
    }
    for (size_t at = 1; at < words.size(); at += 2) {
        const std::string &key = words[at], &value = words[at + 1];
        const auto set = [&](auto& condition, auto parsed, std::string_view form) {
            if (condition) throw std::invalid_argument(fmt::format("it has `{}` twice", key));
            if (!parsed) throw std::invalid_argument(fmt::format("`{}` takes {}", key, form));
            condition = std::move(parsed);
        };
        if (key == "to" || key == "from") {
            set(key == "to" ? rule.to : rule.from, parse_network(value),
                "an address, or a network such as 10.0.0.0/8");
        } else if (key == "port") {
            set(rule.ports, parse_ports(value), "a port, or a range such as 8000-8999");
        } else if (key == "name") {
            set(rule.name, parse_name(value), "a name such as example.com or *.example.com");
        } else if (key == "user") {
            set(rule.user, std::optional(value), "a name");
        } else {
            throw std::invalid_argument(
                fmt::format("`{}` is none of to, name, port, from and user", key));
        }
    }
    return rule;
}

bool Rules::Rule::matches(const Attempt& attempt) const {
    return (!from || from->contains(attempt.client)) && (!user || *user == attempt.user) &&
           (!ports || (attempt.port >= ports->first && attempt.port <= ports->second)) &&
           (!name || name_matches(*name, without_root(attempt.name)));
}

Rules::Rules(std::string_view text) {
    for (size_t at = 0; at < text.size();) {
        const size_t end = std::min(text.find_first_of(",;\r\n", at), text.size());
        std::istringstream line{std::string(text.substr(at, end - at))};
        const std::vector<std::string> words(std::istream_iterator<std::string>(line), {});
        at = end + 1;
        if (words.empty()) continue;
        try {
            rules_.push_back(Rule::parse(words));
        } catch (const std::invalid_argument& error) {
            throw std::invalid_argument(
                fmt::format("in the rule `{}`: {}", fmt::join(words, " "), error.what()));
        }
        text_ += canonical_text(words);
    }
    if (rules_.empty())
        throw std::invalid_argument("there is no rule, so nothing would be allowed");
}

bool Rules::allow(const Attempt& attempt, const IpAddress& address, bool guarded) const {
    for (const Rule& rule : rules_) {
        if (!rule.matches(attempt) || (rule.to && !leads_into(*rule.to, address))) continue;
        if (!rule.allows) return false;
        if (!guarded || (rule.to && rule.to->length == bits_in(rule.to->address))) return true;
    }
    return false;
}

bool Rules::may_allow(const Attempt& attempt) const {
    for (const Rule& rule : rules_) {
        if (rule.matches(attempt) && (rule.allows || !rule.to)) return rule.allows;
    }
    return false;
}

std::vector<std::string> Rules::users() const {
    std::vector<std::string> named;
    for (const Rule& rule : rules_) {
        if (rule.user) named.push_back(*rule.user);
    }
    return named;
}

}  // namespace pawl::socks
