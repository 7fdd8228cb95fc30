#include "elements/common/host_facts.hh"

#include <fcntl.h>
#include <fmt/core.h>
#include <ifaddrs.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "elements/common/file_descriptor.hh"
#include "elements/common/socket_address.hh"

namespace pawl {

channel::SharedKey read_key_file(const std::string& path) {
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 1024> text{};
    const ssize_t size = file ? read(file.get(), text.data(), text.size()) : -1;
    const std::string problem = size < 0 ? std::generic_category().message(errno)
                                         : "it must hold exactly 64 hex digits, in ASCII or UTF-8";
    if (size >= 0 && static_cast<size_t>(size) < text.size()) {
        if (const auto key = channel::parse_key({text.data(), static_cast<size_t>(size)}))
            return *key;
    }
    throw std::runtime_error(fmt::format(
        "cannot use the key file {}: {} (`openssl rand -hex 32` makes a key)", path, problem));
}

bool is_host_address(const IpAddress& address) {
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) return false;
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
    SocketAddress wanted({address, 0});
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == wanted.family() &&
            std::memcmp(entry->ifa_addr, wanted.get(), wanted.size()) == 0) {
            return true;
        }
    }
    return false;
}

}  // namespace pawl
