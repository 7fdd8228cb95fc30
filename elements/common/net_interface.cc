#include "elements/common/net_interface.hh"

#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <system_error>

namespace pawl {
namespace {

std::runtime_error no_such_device(const std::string& name) {
    return std::runtime_error("no network device is named '" + name +
                              "': choose one that 'ip link' lists");
}

ifreq query(const std::string& name, unsigned long request) {
    ifreq answer{};
    // The kernel would cut a longer name short, and might then find another device.
    if (name.size() >= sizeof answer.ifr_name) throw no_such_device(name);
    name.copy(answer.ifr_name, name.size());

    const FileDescriptor any_socket(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (any_socket && ioctl(any_socket.get(), request, &answer) == 0) return answer;
    const int error = errno;
    if (error == ENODEV) throw no_such_device(name);
    throw std::system_error(error, std::generic_category(), "cannot look up device " + name);
}

}  // namespace

NetInterface NetInterface::find(const std::string& name) {
    const sockaddr hardware = query(name, SIOCGIFHWADDR).ifr_hwaddr;
    if (hardware.sa_family != ARPHRD_ETHER && hardware.sa_family != ARPHRD_LOOPBACK) {
        throw std::runtime_error("device '" + name +
                                 "' does not carry Ethernet frames: choose one that does");
    }
    NetInterface found{.name = name,
                       .index = query(name, SIOCGIFINDEX).ifr_ifindex,
                       .mtu = static_cast<uint32_t>(query(name, SIOCGIFMTU).ifr_mtu)};
    std::memcpy(found.ether_address.data(), hardware.sa_data, found.ether_address.size());
    return found;
}

CarrierWatch::CarrierWatch(std::string name)
    : name_(std::move(name)), any_socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {}

bool CarrierWatch::has_carrier() {
    ifreq answer{};
    name_.copy(answer.ifr_name, sizeof answer.ifr_name - 1);
    const int flags = ioctl(any_socket_.get(), SIOCGIFFLAGS, &answer) == 0 ? answer.ifr_flags : 0;
    has_been_up_ |= (flags & IFF_UP) != 0;
    return (flags & IFF_RUNNING) != 0 || !has_been_up_;
}

}  // namespace pawl
