#include "driver/stock/support/tap_device.hh"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <net/route.h>
#include <sys/ioctl.h>

#include "elements/common/tap_setup.hh"

namespace pawl::stock {
namespace {

sockaddr to_sockaddr(IPAddress address) {
    return generic_address(address.in_addr());
}

void configure_interface(ifreq request, const TapSettings& settings) {
    const FileDescriptor control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const int fd = control.get();
    checked(fd, "cannot open a socket");
    if (settings.ether) {
        request.ifr_hwaddr.sa_family = ARPHRD_ETHER;
        std::memcpy(request.ifr_hwaddr.sa_data, settings.ether.data(), ETH_ALEN);
        checked(ioctl(fd, SIOCSIFHWADDR, &request), "cannot set ETHER");
    }
    if (!settings.address.empty()) {
        request.ifr_addr = to_sockaddr(settings.address);
        checked(ioctl(fd, SIOCSIFADDR, &request), "cannot set the address");
        request.ifr_netmask = to_sockaddr(settings.mask);
        checked(ioctl(fd, SIOCSIFNETMASK, &request), "cannot set the netmask");
        checked(ioctl(fd, SIOCGIFFLAGS, &request), "cannot read the device's flags");
        request.ifr_flags |= IFF_UP;
        checked(ioctl(fd, SIOCSIFFLAGS, &request), "cannot bring the device up");
    }
    if (!settings.gateway.empty()) {
        rtentry route{};
        route.rt_dst = route.rt_genmask = to_sockaddr(IPAddress());
        route.rt_gateway = to_sockaddr(settings.gateway);
        route.rt_flags = RTF_UP | RTF_GATEWAY;
        checked(ioctl(fd, SIOCADDRT, &route), "cannot add a default route through GATEWAY");
    }
}

}  // namespace

FileDescriptor open_tap(TapSettings& settings) {
    FileDescriptor tap(open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC));
    checked(tap.get(), "cannot open /dev/net/tun");
    ifreq request = request_for(settings.name.str());
    request.ifr_flags = IFF_TAP | IFF_NO_PI;
    checked(ioctl(tap.get(), TUNSETIFF, &request), "cannot create a tap device");
    settings.name = request.ifr_name;
    configure_interface(request, settings);
    return tap;
}

}  // namespace pawl::stock
