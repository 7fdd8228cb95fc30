#include "lib/net/address.hh"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "lib/base/digits.hh"

namespace pawl {
namespace {

std::optional<unsigned> parse_number(std::string_view text, unsigned most) {
    const auto value = parse_digits<unsigned>(text);
    return value <= most ? value : std::nullopt;
}

}  // namespace

std::string to_string(const MacAddress& mac) {
    return fmt::format("{:02x}:{:02x}:{:02x}:{:02x}:{:02x}:{:02x}", mac[0], mac[1], mac[2], mac[3],
                       mac[4], mac[5]);
}

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
    if (text.find('\0') != std::string_view::npos) return std::nullopt;
    const std::string terminated(text);
    std::array<uint8_t, 16> bytes{};
    if (inet_pton(AF_INET, terminated.c_str(), bytes.data()) == 1) {
        return v4(load<uint32_t>(bytes, 0));
    }
    if (inet_pton(AF_INET6, terminated.c_str(), bytes.data()) == 1) return IpAddress(bytes);
    return std::nullopt;
}

bool IpAddress::is_loopback() const {
    if (is_v4()) return bytes_[12] == 127;
    return load<uint64_t>(bytes_, 0) == 0 && load<uint64_t>(bytes_, 8) == 1;
}

bool IpAddress::is_unicast() const {
    if (is_unspecified() || is_loopback()) return false;
    if (!is_v4()) return bytes_[0] != 0xff;
    return bytes_[12] != 0 && bytes_[12] >> 4 != 0xe && to_v4() != UINT32_MAX;
}

std::string IpAddress::to_string() const {
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes_[is_v4() ? 12 : 0], text.data(), text.size());
    return text.data();
}

std::optional<Prefix> Prefix::parse(std::string_view text) {
    const size_t slash = text.find('/');
    if (slash == std::string_view::npos) return std::nullopt;
    const auto address = IpAddress::parse(text.substr(0, slash));
    if (!address) return std::nullopt;
    const auto length = parse_number(text.substr(slash + 1), address->is_v4() ? 32 : 128);
    if (!length) return std::nullopt;
    return Prefix{*address, static_cast<uint8_t>(*length)};
}

bool Prefix::contains(const IpAddress& other) const {
    if (address.is_v4() != other.is_v4()) return false;
    if (address.is_v4()) return uint64_t{address.to_v4() ^ other.to_v4()} << length >> 32 == 0;
    const auto same_top_bits = [&](size_t at, int bits) {
        const uint64_t difference =
            load<uint64_t>(address.bytes(), at) ^ load<uint64_t>(other.bytes(), at);
        return bits <= 0 || difference >> (bits >= 64 ? 0 : 64 - bits) == 0;
    };
    return same_top_bits(0, length) && same_top_bits(8, length - 64);
}

std::string Prefix::to_string() const {
    return fmt::format("{}/{}", address.to_string(), length);
}

std::optional<Endpoint> Endpoint::parse(std::string_view text) {
    const size_t colon = text.rfind(':');
    if (colon == std::string_view::npos) return std::nullopt;
    std::string_view host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    } else if (host.find(':') != std::string_view::npos) {
        return std::nullopt;
    }
    const auto address = IpAddress::parse(host);
    const auto port = parse_number(text.substr(colon + 1), UINT16_MAX);
    if (!address || !port || *port == 0) return std::nullopt;
    return Endpoint{*address, static_cast<uint16_t>(*port)};
}

std::string Endpoint::to_string() const {
    if (address.is_v4()) return fmt::format("{}:{}", address.to_string(), port);
    return fmt::format("[{}]:{}", address.to_string(), port);
}

}  // namespace pawl
