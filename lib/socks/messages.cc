#include "lib/socks/messages.hh"

#include <algorithm>

#include "lib/base/archive.hh"
#include "lib/http/syntax.hh"

namespace pawl::socks {
namespace {

constexpr uint8_t version = 5;
constexpr uint8_t login_version = 1;
constexpr uint8_t connect_command = 1;

enum AddressType : uint8_t { ipv4 = 1, domain_name = 3, ipv6 = 4 };

constexpr size_t address_at = 4;  // After the version, the command, a spare byte and the type.
constexpr size_t port_size = 2;
constexpr size_t max_label = 63;  // RFC 1035 2.3.4

// The end of the string whose length is at `at`.
size_t end_of_string(Bytes start, size_t at) {
    return at + 1 + (at < start.size() ? start[at] : 0);
}

std::string_view string_at(Bytes message, size_t at) {
    return as_text(message.subspan(at + 1, message[at]));
}

bool starts_with(Bytes start, uint8_t first) {
    return !start.empty() && start[0] == first;
}

Request request_for_name(std::string_view text, uint16_t port) {
    if (const auto address = IpAddress::parse(text)) return {.target = {*address, port}};
    const auto name = host_name(text);
    return name ? Request{.name = *name, .target = {{}, port}} : Request{Reply::host_unreachable};
}

}  // namespace

size_t size_of_greeting(Bytes start) {
    return starts_with(start, version) ? end_of_string(start, 1) : 1;
}

size_t size_of_login(Bytes start) {
    return starts_with(start, login_version) ? end_of_string(start, end_of_string(start, 1)) : 1;
}

size_t size_of_request(Bytes start) {
    if (!starts_with(start, version)) return 1;
    if (start.size() < address_at) return address_at;
    switch (start[address_at - 1]) {
        case ipv4: return address_at + 4 + port_size;
        case ipv6: return address_at + 16 + port_size;
        case domain_name: return end_of_string(start, address_at) + port_size;
        default: return address_at;
    }
}

bool is_socks5(Bytes greeting) {
    return starts_with(greeting, version);
}

bool offers(Bytes greeting, Method method) {
    return is_socks5(greeting) &&
           std::ranges::count(greeting.subspan(2), static_cast<uint8_t>(method)) != 0;
}

std::optional<Login> read_login(Bytes message) {
    if (!starts_with(message, login_version)) return std::nullopt;
    return Login{string_at(message, 1), string_at(message, end_of_string(message, 1))};
}

Request read_request(Bytes message) {
    if (!starts_with(message, version)) return {Reply::general_failure};
    if (message[1] != connect_command) return {Reply::command_not_supported};
    const auto port = load<uint16_t>(message, message.size() - port_size);
    switch (message[address_at - 1]) {
        case ipv4: return {.target = {IpAddress::v4(load<uint32_t>(message, address_at)), port}};
        case ipv6: return {.target = Reader(message.subspan(address_at)).read<Endpoint>()};
        case domain_name: return request_for_name(string_at(message, address_at), port);
        default: return {Reply::address_type_not_supported};
    }
}

std::array<uint8_t, 2> method_choice(Method method) {
    return {version, static_cast<uint8_t>(method)};
}

std::array<uint8_t, 2> login_status(bool accepted) {
    return {login_version, static_cast<uint8_t>(!accepted)};
}

std::vector<uint8_t> reply_message(Reply reply, const Endpoint& bound) {
    Writer out;
    out(version, reply, uint8_t{0});
    bound.address.is_v4() ? out(ipv4, bound.address.to_v4(), bound.port) : out(ipv6, bound);
    return {out.bytes().begin(), out.bytes().end()};
}

std::optional<std::string> host_name(std::string_view text) {
    std::string name(text);
    size_t label = 0;
    for (char& letter : name) {
        letter = http::lower(letter);
        const bool in_label = http::is_alphanumeric(letter) || letter == '-' || letter == '_';
        if (in_label ? label == max_label : letter != '.' || label == 0) return std::nullopt;
        label = in_label ? label + 1 : 0;
    }
    return name.empty() ? std::nullopt : std::optional(name);
}

}  // namespace pawl::socks
