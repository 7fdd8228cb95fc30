#include "elements/dpdk/probe.hh"

#include <fmt/core.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <rte_dev.h>
#include <rte_ethdev.h>
#include <rte_pci.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <stdexcept>

#include "elements/common/file_descriptor.hh"
#include "elements/common/net_interface.hh"
#include "elements/common/unix_socket.hh"

namespace pawl::dpdk {
namespace {

using Kind = DeviceName::Kind;

struct Request {
    std::string device;
    std::string arguments;
    std::string remedy;
};

bool ask_about(const std::string& interface, unsigned long request, ifreq& question) {
    interface.copy(question.ifr_name, sizeof question.ifr_name - 1);
    const FileDescriptor any_socket(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    return ioctl(any_socket.get(), request, &question) == 0;
}

std::string known_ports() {
    std::string list;
    uint16_t port = 0;
    RTE_ETH_FOREACH_DEV(port) {
        std::array<char, RTE_ETH_NAME_MAX_LEN> name{};
        rte_eth_dev_get_name_by_port(port, name.data());
        list += fmt::format("{}{} ({})", list.empty() ? "" : ", ", port, name.data());
    }
    return list.empty() ? "none" : list;
}

Request request_for_memif(const DeviceName& name, unsigned number, unsigned descriptors) {
    const bool is_abstract = name.target.starts_with('@');
    // DPDK does not replace the file.
    if (!is_abstract && name.driver_option("role") == "server") remove_stale_socket(name.target);
    return {fmt::format("net_memif_pawl{}", number),
            fmt::format(",socket={},socket-abstract={},rsize={}",
                        name.target.substr(is_abstract ? 1 : 0), is_abstract ? "yes" : "no",
                        rte_log2_u32(descriptors)),
            "check its options, that the socket's directory exists, and that no other server has "
            "the socket"};
}

Request request_for_interface(const DeviceName& name, unsigned number, unsigned queues,
                              unsigned descriptors) {
    const NetInterface interface = NetInterface::find(name.target);
    const std::string remedy = "check its options, and run as root";
    if (name.kind == Kind::af_xdp) {
        return {fmt::format("net_af_xdp_pawl{}", number),
                fmt::format(",iface={},queue_count={}", name.target, queues), remedy};
    }
    const unsigned frame_size = af_packet_frame_size(interface.mtu);
    return {fmt::format("net_af_packet_pawl{}", number),
            fmt::format(",iface={},qpairs={},framecnt={},framesz={},blocksz={}", name.target,
                        queues, descriptors, frame_size, std::max(frame_size, 4096U)),
            remedy};
}

Request request_for_card(const DeviceName& name) {
    rte_pci_addr address{};
    if (rte_pci_addr_parse(name.target.c_str(), &address) != 0) {
        throw std::runtime_error(
            fmt::format("'{}' is no PCI address, such as 0000:03:00.0", name.target));
    }
    std::array<char, PCI_PRI_STR_SIZE> canonical{};
    rte_pci_device_name(&address, canonical.data(), canonical.size());
    return {canonical.data(), "",
            fmt::format("check the address with `dpdk-devbind.py --status`, and hand the card to "
                        "DPDK with `dpdk-devbind.py --bind=vfio-pci {}`",
                        canonical.data())};
}

Request request_for(const DeviceName& name, unsigned queues, unsigned descriptors) {
    static unsigned added = 0;
    if (name.kind == Kind::memif) return request_for_memif(name, added++, descriptors);
    if (name.kind != Kind::dpdk) return request_for_interface(name, added++, queues, descriptors);
    if (name.is_pci_address()) return request_for_card(name);
    return {name.target, "",
            "name a port by its number, its PCI address, or a virtual device such as net_tap0, "
            "and check its options"};
}

}  // namespace

uint16_t find_port(const DeviceName& name, unsigned queues, unsigned descriptors) {
    if (const auto number = name.port_number()) {
        if (*number < RTE_MAX_ETHPORTS && rte_eth_dev_is_valid_port(*number) != 0) return *number;
        throw std::runtime_error(fmt::format(
            "DPDK has no port {}. Its ports are: {}. It takes only the devices that you name: use "
            "a card's PCI address in place of the number, or add `-a ADDRESS` or `--vdev NAME` "
            "after --dpdk",
            *number, known_ports()));
    }
    const Request request = request_for(name, queues, descriptors);
    uint16_t port = 0;
    const auto is_there = [&] {
        return rte_eth_dev_get_port_by_name(request.device.c_str(), &port) == 0;
    };
    if (is_there()) return port;
    const std::string text = request.device + request.arguments + name.options.for_driver;
    if (rte_dev_probe(text.c_str()) == 0 && is_there()) return port;
    throw std::runtime_error(
        fmt::format("DPDK cannot open {}: {}", name.to_string(), request.remedy));
}

unsigned af_packet_frame_size(uint32_t mtu) {
    constexpr unsigned overhead = 128;  // The ring's header, and the link's.
    return rte_align32pow2(mtu + overhead);
}

bool is_set_promiscuous(const std::string& interface) {
    ifreq question{};
    return ask_about(interface, SIOCGIFFLAGS, question) && (question.ifr_flags & IFF_PROMISC) != 0;
}

unsigned receive_channels(const std::string& interface) {
    ethtool_channels channels{};
    channels.cmd = ETHTOOL_GCHANNELS;
    ifreq question{};
    question.ifr_data = reinterpret_cast<char*>(&channels);
    if (!ask_about(interface, SIOCETHTOOL, question)) return 1;
    const unsigned readable = std::max(channels.combined_count, 1U);
    if (channels.rx_count + channels.combined_count <= readable) return readable;
    throw std::runtime_error(
        fmt::format("{0} has receive-only queues, which DPDK's AF_XDP driver cannot read: run "
                    "`ethtool -L {0} rx {1}`",
                    interface, channels.combined_count == 0 ? 1 : 0));
}

}  // namespace pawl::dpdk
