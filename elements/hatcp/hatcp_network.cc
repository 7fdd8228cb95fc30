#include <click/config.h>

#include "elements/hatcp/hatcp_network.hh"

#include <fmt/core.h>

#include <click/error.hh>
#include <system_error>

#include "elements/common/element_clock.hh"
#include "elements/common/frame_packet.hh"
#include "elements/common/host_facts.hh"
#include "elements/common/pawl_args.hh"
#include "lib/net/lacp_frames.hh"

CLICK_DECLS

using pawl::IpAddress;
using pawl::Prefix;

namespace {

constexpr uint32_t min_ipv4_mtu = 576;
constexpr uint32_t max_mtu = 16384;
// Queriers allow a second or more, so a steady tick saves waking the timer from other threads.
constexpr uint32_t report_tick_ms = 100;

// Such an address is routed to the node, and shares no network with its gateway.
bool stands_alone(const Prefix& prefix) {
    return prefix.length == (prefix.address.is_v4() ? 32 : 128);
}

}  // namespace

int HATCPNetwork::configure(Vector<String>& conf, const Element* element, ErrorHandler* errh) {
    std::vector<Prefix> addresses;
    std::vector<IpAddress> gateways;
    int vlan = 0;
    String mac = "virtual";
    if (Args(element, errh)
            .bind(conf)
            .read_mp("DEV", device_)
            .read_mp("VIP", AddressListArg(), addresses)
            .read("GATEWAY", AddressListArg(), gateways)
            .read("SOURCES", AddressListArg(), interface_.sources)
            .read("MTU", mtu_)
            .read("GSO", interface_.offload)
            .read("VLAN", vlan)
            .read("MAC", WordArg(), mac)
            .read("PROBE", link_.probes)
            .consume() < 0) {
        return -1;
    }
    if (set_addresses(addresses, errh) < 0 || check_sources(errh) < 0 ||
        set_gateways(gateways, errh) < 0) {
        return -1;
    }
    if (mtu_ != 0 && (mtu_ < min_mtu() || mtu_ > max_mtu)) {
        return errh->error("MTU must be from %u to %u", min_mtu(), max_mtu);
    }
    if (vlan < 0 || vlan > pawl::VlanTag::max_id) {
        return errh->error("VLAN must be from 1 to %d, or 0 for none", pawl::VlanTag::max_id);
    }
    link_.vlan = vlan;
    uses_own_mac_ = mac == "own";
    return uses_own_mac_ || mac == "virtual" ? 0 : errh->error("MAC must be virtual or own");
}

int HATCPNetwork::set_addresses(const std::vector<Prefix>& addresses, ErrorHandler* errh) {
    const bool is_dual =
        addresses.size() == 2 && addresses[0].address.is_v4() != addresses[1].address.is_v4();
    if (addresses.size() != 1 && !is_dual) {
        return errh->error("VIP must be an IPv4 address, an IPv6 address, or one of each");
    }
    for (const Prefix& prefix : addresses) {
        if (prefix.address.is_unicast() && !prefix.address.is_link_local()) continue;
        return errh->error("VIP must be a unicast IPv4 or IPv6 address, and not in fe80::/10");
    }
    interface_.address = addresses[0];
    if (is_dual) interface_.second = pawl::InterfaceConfig::Network{addresses[1]};
    interface_.mac = pawl::InterfaceConfig::virtual_mac(interface_.address.address);
    return 0;
}

int HATCPNetwork::check_sources(ErrorHandler* errh) const {
    for (const IpAddress& source : interface_.sources) {
        const auto network = interface_.network_for(source);
        if (network && source.is_unicast() && !source.is_link_local() &&
            (network->address.contains(source) || stands_alone(network->address))) {
            continue;
        }
        return errh->error("SOURCES: %s is outside VIP's network", source.to_string().c_str());
    }
    return 0;
}

int HATCPNetwork::set_gateways(const std::vector<IpAddress>& gateways, ErrorHandler* errh) {
    for (const IpAddress& gateway : gateways) {
        if (gateway.is_unspecified()) continue;
        const auto network = interface_.network_for(gateway);
        if (!network) {
            return errh->error("GATEWAY %s needs an %s address in VIP", gateway.to_string().c_str(),
                               gateway.is_v4() ? "IPv4" : "IPv6");
        }
        if (!gateway.is_unicast() || interface_.owns(gateway) ||
            !(interface_.is_on_link(gateway) || stands_alone(network->address))) {
            return errh->error("GATEWAY must be another host on VIP's network");
        }
        if (network->gateway) return errh->error("GATEWAY takes one address of each family");
        if (interface_.second && interface_.second->address.address.is_v4() == gateway.is_v4()) {
            interface_.second->gateway = gateway;
        } else {
            interface_.gateway = gateway;
        }
    }
    return 0;
}

uint32_t HATCPNetwork::min_mtu() const {
    return has_ipv6() ? pawl::Ipv6Header::min_mtu : min_ipv4_mtu;
}

uint16_t HATCPNetwork::mss() const {
    return interface_.mtu - pawl::Ipv4Header::size - pawl::TcpHeader::min_size;
}

std::vector<std::array<uint8_t, 6>> HATCPNetwork::multicast_ether_addresses() const {
    auto groups = pawl::MulticastListener::link_addresses(interface_);
    if (bonded_) groups.push_back(pawl::lacp::slow_protocols_mac);
    return groups;
}

void HATCPNetwork::add_handlers(Element* element) {
    other_vlan_frames_.expose(element, "other_vlan_frames");
}

void HATCPNetwork::complete_from_host() {
    const pawl::Device& device = found_device_.emplace(device_.c_str());
    if (const uint32_t needed = std::max(mtu_, min_mtu()); device.mtu() < needed) {
        throw std::runtime_error(fmt::format("{} has an MTU of {}, but needs {}: {}", device.name(),
                                             device.mtu(), needed, device.how_to_set_mtu(needed)));
    }
    for (const IpAddress& address : interface_.owned()) {
        if (!pawl::is_host_address(address)) continue;
        throw std::runtime_error(
            fmt::format("the host has the virtual address {} too, and its kernel would answer for "
                        "it: remove it from the host",
                        address.to_string()));
    }
    own_mac_ = device.ether_address();
    interface_.mtu = mtu_ != 0 ? mtu_ : std::min(device.mtu(), max_mtu);
    if (uses_own_mac_) link_.own_mac = own_mac_;
    adapter_.emplace(interface_, link_);
    if (has_ipv6()) listener_.emplace(interface_, own_mac_);
}

bool HATCPNetwork::has_carrier() {
    return !found_device_ || found_device_->has_carrier(steady_now());
}

void HATCPNetwork::start(PawlElement* owner) {
    // The kernel ignores frames for the virtual MAC, but takes those for its own.
    if (uses_own_mac_ && !found_device_->interface().empty()) {
        // A tagged frame reaches the kernel through some other device, if at all.
        const std::string device = link_.vlan == 0 ? found_device_->interface() : "";
        for (const IpAddress& address : interface_.owned()) rules_.emplace_back(address, device);
    }
    if (!listener_) return;
    owner_ = owner;
    report_timer_.initialize(owner);
    report_timer_.schedule_now();
}

void HATCPNetwork::stop() {
    report_timer_.unschedule();
    rules_.clear();
}

void HATCPNetwork::send_directly(const pawl::Frame& frame) const {
    if (found_device_) found_device_->send(frame);
}

Packet* HATCPNetwork::from_link(Packet* packet) {
    // Another element may push from its own initialize().
    if (!adapter_) {
        packet->kill();
        return nullptr;
    }
    if (!adapter_->is_transparent_to({packet->data(), packet->length()})) packet = adapt(packet);
    if (packet == nullptr || !listener_) return packet;
    const pawl::Bytes frame(packet->data(), packet->length());
    if (pawl::MulticastListener::may_be_query(frame)) {
        const std::lock_guard lock(listener_mutex_);
        listener_->receive(frame, steady_now());
    }
    return packet;
}

// The packet stays a packet, since a Slice could not go on to another thread.
Packet* HATCPNetwork::adapt(Packet* packet) {
    WritablePacket* own = packet->uniqueify();
    if (own == nullptr) return nullptr;
    pawl::Offload offload = offload_anno(own);
    const auto adapted = adapter_->from_link({own->data(), own->length()}, offload);
    if (!adapted) {
        other_vlan_frames_.add(1);
        own->kill();
        return nullptr;
    }
    own->pull(own->length() - adapted->size());
    own->set_mac_header(own->data());
    set_offload_anno(own, offload);
    return own;
}

Packet* HATCPNetwork::to_link(pawl::Frame frame) const {
    return adapter_ && adapter_->to_link(frame) ? into_packet(std::move(frame)) : nullptr;
}

void HATCPNetwork::send_reports(Timer* timer, void* network) {
    auto& self = *static_cast<HATCPNetwork*>(network);
    pawl::PacketList reports;
    if (const std::lock_guard lock(self.listener_mutex_); self.listener_) {
        for (pawl::Frame& frame : self.listener_->due(steady_now())) {
            if (Packet* packet = self.to_link(std::move(frame))) reports.append(packet);
        }
    }
    self.owner_->emit(0, reports);
    timer->schedule_after_msec(report_tick_ms);
}

CLICK_ENDDECLS
