#include "elements/dpdk/port.hh"

#include <fmt/core.h>
#include <linux/bpf.h>
#include <rte_bus.h>
#include <rte_cycles.h>
#include <rte_dev.h>

#include <click/glue.hh>
#include <stdexcept>

#include "elements/dpdk/environment.hh"
#include "elements/dpdk/probe.hh"

namespace pawl {

std::shared_ptr<DpdkPort> make_dpdk_port(const DeviceName& name) {
    return std::make_shared<dpdk::Port>(name);
}

namespace dpdk {
namespace {

constexpr unsigned default_descriptors = 1024;
// Such a port shares its processors, and Linux hands it 45 frames at a time.
constexpr unsigned shared_machine_descriptors = 8192;
// Intel's stop for good at a shorter one.
constexpr size_t shortest_frame_for_cards = 17;
constexpr unsigned drain_time_us = 50'000;
constexpr unsigned buffers_per_cache = 256;
// For the packets that the pipeline holds.
constexpr unsigned spare_buffers = 8192;
// What the driver puts in each queue's fill ring, and what its send ring takes.
constexpr unsigned af_xdp_buffers_per_queue = 4096 + 2048;
// Its buffer, with all the headers, then just fits in a page.
constexpr uint32_t longest_af_xdp_mtu = 3200;
constexpr uint32_t link_overhead = RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN + RTE_ETHER_CRC_LEN;

constexpr uint64_t receive_offloads = RTE_ETH_RX_OFFLOAD_TCP_CKSUM | RTE_ETH_RX_OFFLOAD_UDP_CKSUM;
constexpr uint64_t send_offloads = RTE_ETH_TX_OFFLOAD_TCP_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM |
                                   RTE_ETH_TX_OFFLOAD_IPV4_CKSUM |
                                   SendTarget::segmentation_offloads;

}  // namespace

// The pool stays, because packets can outlive the port.
Port::~Port() {
    if (!is_configured_) return;
    if (is_started_) {
        // Stopping discards what is still in the rings, such as a cluster node's farewell.
        rte_delay_us_sleep(drain_time_us);
        rte_eth_dev_stop(*id_);
    }
    // A name with a prefix of Pawl's makes a new device each time. Any other can be used again.
    if (name().kind != DeviceName::Kind::dpdk) rte_eth_dev_close(*id_);
}

void Port::find() {
    if (id_) return;
    ensure_started();
    const uint16_t id = find_port(name(), wanted_queues(), descriptors());
    for (const auto& other : all()) {
        if (static_cast<const Port&>(*other).id_ != id) continue;
        throw std::runtime_error(fmt::format("{} and {} are one port: use one name for it",
                                             name().to_string(), other->name().to_string()));
    }
    check(rte_eth_dev_info_get(id, &info_), "describe");
    is_virtual_ = std::string_view(rte_bus_name(rte_dev_bus(info_.device))) == "vdev";
    id_ = id;
}

DpdkPort::Facts Port::facts() {
    find();
    if (const std::string interface = name().interface(); !interface.empty()) {
        const auto found = NetInterface::find(interface);
        return {found.ether_address, found.mtu, is_virtual_};
    }
    rte_ether_addr own{};
    uint16_t mtu = RTE_ETHER_MTU;
    check(rte_eth_macaddr_get(*id_, &own), "read the address of");
    rte_eth_dev_get_mtu(*id_, &mtu);
    return {wishes().address.value_or(std::to_array(own.addr_bytes)),
            wishes().mtu.value_or(name().options.mtu.value_or(mtu)), is_virtual_};
}

unsigned Port::wanted_queues() const {
    const unsigned wanted = std::max(
        {name().options.queues.value_or(1), wishes().receive_queues, wishes().send_queues});
    if (name().kind != DeviceName::Kind::af_xdp) return wanted;
    // Frames on any queue that it did not read would go to the kernel.
    const unsigned channels = receive_channels(name().target);
    if (wanted == channels || (wanted == 1 && !name().options.queues)) return channels;
    throw std::runtime_error(fmt::format(
        "{0} has {1} receive queues, and AF_XDP must read them all: leave out `queues`, or run "
        "`ethtool -L {0} combined {2}`",
        name().target, channels, wanted));
}

unsigned Port::descriptors() const {
    const bool is_pawls = name().kind != DeviceName::Kind::dpdk;
    return name().options.descriptors.value_or(is_pawls ? shared_machine_descriptors
                                                        : default_descriptors);
}

unsigned Port::buffers_in_rings(unsigned receiving, unsigned sending) const {
    if (name().kind == DeviceName::Kind::af_xdp) return receive_queues_ * af_xdp_buffers_per_queue;
    const bool copies = name().kind != DeviceName::Kind::dpdk && !name().driver_option("zero-copy");
    return copies ? 0 : receive_queues_ * receiving + send_queues() * sending;
}

// A card gets one for each thread. Virtual devices have them in pairs with the receive queues.
unsigned Port::choose_send_queues() const {
    if (is_virtual_) return receive_queues_;
    const unsigned threads = std::min<unsigned>(click_max_cpu_ids(), info_.max_tx_queues);
    return std::max(threads, wishes().send_queues);
}

void Port::check_queues(unsigned wanted, unsigned most, const char* direction) const {
    if (wanted <= most) return;
    throw std::runtime_error(
        fmt::format("{} has at most {} {} queues, and {} are asked for: lower `queues` or QUEUE",
                    name().to_string(), most, direction, wanted));
}

void Port::start() {
    if (is_started_) return;
    const std::string interface = name().interface();
    if (!interface.empty() && (wishes().address || wishes().mtu)) {
        throw std::runtime_error(
            fmt::format("the MAC and MTU are those of {}: set them with `ip link`", interface));
    }
    const Facts known = facts();
    if (name().kind == DeviceName::Kind::af_xdp && known.mtu > longest_af_xdp_mtu) {
        throw std::runtime_error(fmt::format(
            "AF_XDP carries an MTU of at most {1}: run `ip link set {0} mtu {1}`, or use "
            "af_packet:{0}",
            interface, longest_af_xdp_mtu));
    }
    receive_queues_ = is_virtual_
                          ? wanted_queues()
                          : std::max(name().options.queues.value_or(1), wishes().receive_queues);
    check_queues(receive_queues_, info_.max_rx_queues, "receive");
    const unsigned send_queues = choose_send_queues();
    check_queues(send_queues, info_.max_tx_queues, "send");

    rte_eth_conf settings = configuration(known.mtu);
    check(rte_eth_dev_configure(*id_, receive_queues_, send_queues, &settings), "configure");
    is_configured_ = true;
    send_locks_.resize(send_queues);
    set_up_queues(known.mtu);
    if (wishes().address) {
        rte_ether_addr address{};
        std::ranges::copy(*wishes().address, address.addr_bytes);
        check(rte_eth_dev_default_mac_addr_set(*id_, &address), "set the address of");
    }
    // Starting sets the interface to what DPDK believes.
    if (!interface.empty() && is_set_promiscuous(interface)) rte_eth_promiscuous_enable(*id_);
    const bool is_client =
        name().kind == DeviceName::Kind::memif && name().driver_option("role") != "server";
    const int result = rte_eth_dev_start(*id_);
    if (result < 0 && is_client) {
        throw std::runtime_error(
            fmt::format("no server listens at {}: start it first, or add +role=server to be it",
                        name().to_string()));
    }
    check(result, "start");
    is_started_ = true;
    if (is_client) wait_for_server();
}

rte_eth_conf Port::configuration(uint32_t mtu) {
    rte_eth_conf settings{};
    // A virtual device takes whatever fits in its buffers, though most claim Ethernet's limit.
    if (!is_virtual_) settings.rxmode.mtu = mtu;
    if (wishes().offloads && name().options.offloads.value_or(true)) {
        settings.rxmode.offloads = receive_offloads & info_.rx_offload_capa;
        settings.txmode.offloads = send_offloads & info_.tx_offload_capa;
    }
    reports_checksums_ = settings.rxmode.offloads != 0;
    target_.port = *id_;
    target_.offloads = settings.txmode.offloads;
    target_.reads_annotations = wishes().offloads;
    target_.shortest_frame = is_virtual_ ? RTE_ETHER_HDR_LEN : shortest_frame_for_cards;
    target_.longest_frame = mtu + link_overhead - RTE_ETHER_CRC_LEN;
    // The tap driver counts a segment's Ethernet header against the MTU.
    const bool is_tap = std::string_view(info_.driver_name) == "net_tap";
    target_.longest_segment = is_tap ? mtu : target_.longest_frame;
    target_.most_pieces = info_.tx_desc_lim.nb_seg_max;

    const uint64_t hashed =
        (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP) & info_.flow_type_rss_offloads;
    if (receive_queues_ > 1 && hashed != 0) {
        // With a key that repeats every 16 bits, both directions of a flow share a queue.
        rss_key_.resize(info_.hash_key_size);
        for (size_t at = 0; at < rss_key_.size(); ++at) rss_key_[at] = at % 2 == 0 ? 0x6d : 0x5a;
        settings.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
        settings.rx_adv_conf.rss_conf = {rss_key_.empty() ? nullptr : rss_key_.data(),
                                         static_cast<uint8_t>(rss_key_.size()), hashed};
    }
    return settings;
}

void Port::set_up_queues(uint32_t mtu) {
    uint16_t receiving = wishes().receive_descriptors.value_or(descriptors());
    uint16_t sending = wishes().send_descriptors.value_or(descriptors());
    check(rte_eth_dev_adjust_nb_rx_tx_desc(*id_, &receiving, &sending), "size the rings of");
    make_pool(buffers_in_rings(receiving, sending), mtu);
    const int socket = rte_eth_dev_socket_id(*id_);
    for (unsigned queue = 0; queue < receive_queues_; ++queue) {
        check(rte_eth_rx_queue_setup(*id_, queue, receiving, socket, nullptr, target_.pool),
              "set up a receive queue on");
    }
    for (unsigned queue = 0; queue < send_queues(); ++queue) {
        check(rte_eth_tx_queue_setup(*id_, queue, sending, socket, nullptr),
              "set up a send queue on");
    }
}

uint32_t Port::buffer_room(uint32_t mtu) const {
    uint32_t room = mtu + link_overhead;
    if (name().kind == DeviceName::Kind::af_packet) room = af_packet_frame_size(mtu);
    if (name().kind == DeviceName::Kind::af_xdp) room += XDP_PACKET_HEADROOM;
    return std::max<uint32_t>(RTE_MBUF_DEFAULT_DATAROOM,
                              RTE_ALIGN_CEIL(room, is_virtual_ ? 128 : 1024));
}

void Port::make_pool(unsigned in_rings, uint32_t mtu) {
    static unsigned pools = 0;
    // A cache can hold half as many again as its size.
    const unsigned cached = (click_max_cpu_ids() + 1) * buffers_per_cache * 3 / 2;
    const unsigned least = in_rings + cached + 4 * max_burst;
    const unsigned count =
        name().options.buffers.value_or(default_buffers.value_or(least + spare_buffers));
    if (count < least) {
        throw std::runtime_error(fmt::format(
            "{} needs at least {} buffers for its queues: raise `buffers`, or lower `descriptors`",
            name().to_string(), least));
    }
    reserve_ = std::min((count - in_rings - cached) / 2, spare_buffers / 2);
    // DPDK would leave a gap wherever a buffer crosses a page. The AF_XDP driver takes the pool to
    // have none, and Linux then refuses the buffers past its supposed end.
    const bool is_dense =
        name().kind == DeviceName::Kind::af_xdp || (is_virtual_ && rte_eal_has_hugepages() == 0);
    // A card that needs physical addresses could not send such a buffer, so none is lent.
    if (is_dense && rte_eal_iova_mode() == RTE_IOVA_PA) reserve_ = UINT_MAX;
    target_.pool = rte_mempool_create(
        fmt::format("pawl{}", pools++).c_str(), count,
        sizeof(rte_mbuf) + RTE_PKTMBUF_HEADROOM + buffer_room(mtu), buffers_per_cache,
        sizeof(rte_pktmbuf_pool_private), rte_pktmbuf_pool_init, nullptr, rte_pktmbuf_init, nullptr,
        rte_eth_dev_socket_id(*id_), is_dense ? RTE_MEMPOOL_F_NO_IOVA_CONTIG : 0);
    if (target_.pool != nullptr) return;
    throw std::runtime_error(fmt::format("DPDK has no memory for the {} buffers of {}: {}", count,
                                         name().to_string(), how_to_get_memory()));
}

// The handshake goes on in DPDK's own thread, and frames sent before its end would be lost.
void Port::wait_for_server() const {
    constexpr int patience_ms = 5000;
    for (int waited = 0; !has_carrier(); ++waited) {
        if (waited == patience_ms) {
            throw std::runtime_error(fmt::format(
                "the server of {} does not accept it: give both ends the same id and secret, and "
                "each server one client",
                name().to_string()));
        }
        rte_delay_us_sleep(1000);
    }
}

void Port::check(int result, const std::string& action) const {
    if (result >= 0) return;
    throw std::runtime_error(
        fmt::format("DPDK cannot {} {}: {}", action, name().to_string(), rte_strerror(-result)));
}

PacketSocket& Port::memberships() {
    if (!memberships_) {
        memberships_.emplace(NetInterface::find(name().interface()), PacketSocket::Options{});
    }
    return *memberships_;
}

void Port::receive_promiscuously() {
    if (!name().interface().empty()) return memberships().receive_promiscuously();
    // A device that cannot be told filters nothing.
    const int result = rte_eth_promiscuous_enable(*id_);
    if (result != -ENOTSUP) check(result, "enter promiscuous mode on");
}

void Port::receive_address(const MacAddress& address) {
    rte_ether_addr wanted{};
    std::ranges::copy(address, wanted.addr_bytes);
    const bool is_group = rte_is_multicast_ether_addr(&wanted) != 0;
    if (!name().interface().empty()) {
        return is_group ? memberships().receive_multicast(address)
                        : memberships().receive_unicast(address);
    }
    if (rte_eth_promiscuous_get(*id_) == 1) return;
    const int result =
        is_group ? rte_eth_allmulticast_enable(*id_) : rte_eth_dev_mac_addr_add(*id_, &wanted, 0);
    if (result != 0) receive_promiscuously();
}

std::string Port::offloads() const {
    if (target_.can_segment()) return "checksum segmentation";
    return (target_.offloads & RTE_ETH_TX_OFFLOAD_TCP_CKSUM) != 0 ? "checksum" : "none";
}

bool Port::has_carrier() const {
    rte_eth_link link{};
    return id_ && rte_eth_link_get_nowait(*id_, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
}

DpdkPort::Statistics Port::statistics() const {
    rte_eth_stats counts{};
    if (!is_started_ || rte_eth_stats_get(*id_, &counts) != 0) return {};
    return {counts.ipackets, counts.ibytes, counts.imissed, counts.ierrors,
            counts.opackets, counts.obytes, counts.oerrors};
}

}  // namespace dpdk
}  // namespace pawl
