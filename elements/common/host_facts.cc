#include "elements/common/host_facts.hh"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <sodium/core.h>
#include <sodium/randombytes.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

#include "elements/common/socket_address.hh"
#include "elements/common/user_file.hh"

namespace pawl {
namespace {

std::optional<IpAddress> address_in(const sockaddr* raw) {
    if (raw == nullptr || (raw->sa_family != AF_INET && raw->sa_family != AF_INET6)) {
        return std::nullopt;
    }
    SocketAddress address;
    std::memcpy(address.get(), raw,
                raw->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
    return address.endpoint().address;
}

}  // namespace

channel::SharedKey read_key_file(const std::string& path) {
    constexpr size_t max_key_file = 4 << 10;
    try {
        if (const auto key = channel::parse_key(read_text_file(path, max_key_file))) return *key;
        throw std::runtime_error("it must hold exactly 64 hex digits");
    } catch (const std::runtime_error& problem) {
        throw std::runtime_error(fmt::format(
            "cannot use the key file {}: {} (`pawlctl keygen` makes a key)", path, problem.what()));
    }
}

void fill_randomly(MutableBytes bytes) {
    if (sodium_init() < 0) throw std::runtime_error("libsodium cannot start");
    randombytes_buf(bytes.data(), bytes.size());
}

channel::Incarnation new_incarnation() {
    std::array<uint8_t, sizeof(channel::Incarnation)> bytes{};
    while (load<channel::Incarnation>(bytes, 0) == 0) fill_randomly(bytes);
    return load<channel::Incarnation>(bytes, 0);
}

std::optional<std::vector<IpAddress>> host_addresses() {
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) return std::nullopt;
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
    std::vector<IpAddress> addresses;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (const auto address = address_in(entry->ifa_addr)) addresses.push_back(*address);
    }
    return addresses;
}

bool is_host_address(const IpAddress& address) {
    const auto addresses = host_addresses();
    return addresses && std::ranges::count(*addresses, address) != 0;
}

std::vector<IpAddress> resolve(const std::string& name, bool ipv4, bool ipv6) {
    constexpr ptrdiff_t most_of_a_family = 4;
    addrinfo wanted{};
    wanted.ai_family = ipv4 ? AF_INET : AF_INET6;
    if (ipv4 && ipv6) wanted.ai_family = AF_UNSPEC;
    wanted.ai_socktype = SOCK_STREAM;
    addrinfo* first = nullptr;
    if (getaddrinfo(name.c_str(), nullptr, &wanted, &first) != 0) return {};
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
    std::vector<IpAddress> found;
    for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
        const auto address = address_in(entry->ai_addr);
        if (address && std::ranges::count(found, *address) == 0 &&
            std::ranges::count(found, address->is_v4(), &IpAddress::is_v4) < most_of_a_family) {
            found.push_back(*address);
        }
    }
    return found;
}

}  // namespace pawl
