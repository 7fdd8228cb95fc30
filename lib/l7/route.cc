#include "lib/l7/route.hh"

#include <fmt/core.h>

#include <stdexcept>
#include <tuple>

#include "lib/http/syntax.hh"

namespace pawl::l7 {
namespace {

constexpr size_t max_name = 1024;

bool is_host_pattern(std::string_view host) {
    if (host.empty() || host == Route::fallback) return true;
    if (host.starts_with("*.")) host.remove_prefix(2);
    return !host.empty() && host[0] != '.' && std::ranges::all_of(host, [](char letter) {
        return http::is_alphanumeric(letter) || letter == '.' || letter == '-' || letter == '_';
    });
}

Route parse_route(std::string_view text) {
    const auto refuse = [text](std::string_view why) {
        return std::invalid_argument(fmt::format("in the route '{}', {}", text, why));
    };
    const size_t equals = text.rfind('=');
    if (equals == std::string_view::npos) throw refuse("expected HOST/PATH=ADDRESS:PORT,...");
    const std::string_view name = text.substr(0, equals);
    const std::string_view host = name.substr(0, name.find('/'));
    if (name.empty() || name.size() > max_name || !is_host_pattern(host)) {
        throw refuse("the host must be a name, *.NAME or *, with no port");
    }
    Route route{.path = canonical_path(name.substr(host.size()))};
    if (!host.empty()) route.host = canonical_host(host);
    if (!http::is_word(route.name()) || route.path.find_first_of("*?#") != std::string::npos) {
        throw refuse("the path must be a plain prefix, with no blank, *, ? or #");
    }
    http::for_each_item(text.substr(equals + 1), [&](std::string_view word) {
        const auto member = Endpoint::parse(word);
        if (!member) throw refuse(fmt::format("'{}' is not an address and port", word));
        route.members.push_back(*member);
    });
    return route;
}

}  // namespace

std::vector<Route> Route::parse_list(std::string_view text) {
    std::vector<Route> routes;
    while (!text.empty()) {
        const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n"));
        if (!word.empty()) routes.push_back(parse_route(word));
        text.remove_prefix(std::max<size_t>(word.size(), 1));
    }
    return routes;
}

bool Route::matches(std::string_view its_host, std::string_view its_path) const {
    const std::string_view pattern = host;
    if (pattern.starts_with('*') ? !its_host.ends_with(pattern.substr(1)) : its_host != pattern) {
        return false;
    }
    return its_path.starts_with(path) &&
           (its_path.size() == path.size() || its_path[path.size()] == '/');
}

bool Route::precedes(const Route& other) const {
    const auto rank = [](const Route& route) {
        return std::tuple(!route.host.starts_with('*'), route.host.size(), route.path.size());
    };
    return rank(*this) > rank(other);
}

std::string canonical_host(std::string_view authority) {
    const size_t colon = authority.rfind(':');
    if (!authority.ends_with(']')) authority = authority.substr(0, colon);
    if (authority.ends_with('.')) authority.remove_suffix(1);
    std::string host(authority);
    for (char& letter : host) letter = http::lower(letter);
    return host;
}

std::string canonical_path(std::string_view path) {
    const std::string decoded = http::percent_decoded(path);
    std::string resolved;
    for (std::string_view rest = decoded; !rest.empty();) {
        const std::string_view segment = http::take_until(rest, '/');
        if (segment == "..") {
            if (!resolved.empty()) resolved.resize(resolved.rfind('/'));
        } else if (!segment.empty() && segment != ".") {
            resolved.append("/").append(segment);
        }
    }
    return resolved;
}

}  // namespace pawl::l7
