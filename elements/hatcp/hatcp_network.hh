#pragma once

#include <click/config.h>

#include <click/timer.hh>
#include <list>
#include <mutex>

#include "elements/common/batch_element.hh"
#include "elements/common/blackhole_rule.hh"
#include "elements/common/device.hh"
#include "elements/common/ether_address_owner.hh"
#include "elements/common/handler_counter.hh"
#include "lib/net/link_adapter.hh"
#include "lib/net/multicast_listener.hh"

CLICK_DECLS

// HATCP's place on its network: the keywords DEV, VIP, GATEWAY, SOURCES, MTU, GSO, VLAN, MAC and
// PROBE, and the edge that they describe. Inside that edge every frame is untagged and every node
// has the virtual MAC.
class HATCPNetwork final : public EtherAddressOwner {
  public:
    // Takes its keywords out of `conf`. Needs nothing from the machine, so --check runs anywhere.
    int configure(Vector<String>& conf, const Element* element, ErrorHandler* errh);
    void add_handlers(Element* element);
    // For a node that wants the frames for other nodes' MACs too.
    void set_promiscuous() { promiscuous_ = true; }
    // For a node that speaks LACP.
    void set_bonded() { bonded_ = true; }

    // Adds the MTU and the own MAC, and changes nothing on the host. Throws std::runtime_error.
    void complete_from_host();
    // Sends MLD reports from the owner's output 0. Call it last, so that a second process, which
    // fails to start, does not take away the first one's rules. Throws std::runtime_error.
    void start(PawlElement* owner);
    void stop();
    // For cleanup(), when the elements downstream may have stopped. Throws std::runtime_error.
    void send_directly(const pawl::Frame& frame) const;

    const pawl::InterfaceConfig& interface() const { return interface_; }
    const pawl::MacAddress& own_mac() const { return own_mac_; }
    const String& device() const { return device_; }
    uint16_t vlan() const { return link_.vlan; }
    // For IPv4.
    uint16_t mss() const;
    uint64_t other_vlan_frames() const { return other_vlan_frames_.value(); }
    // For one thread at a time.
    bool has_carrier();

    // Any thread may call these two, from complete_from_host() on. Null means that it was dropped.
    Packet* from_link(Packet* packet);
    // The frame must be its buffer's only user.
    Packet* to_link(pawl::Frame frame) const;

    std::array<uint8_t, 6> owned_ether_address() const override { return interface_.mac; }
    bool uses_device_address() const override { return uses_own_mac_; }
    std::vector<std::array<uint8_t, 6>> multicast_ether_addresses() const override;
    // A card passes only the VLANs that its kernel has a device for, unless it is promiscuous.
    bool is_promiscuous() const override { return promiscuous_ || link_.vlan != 0; }
    bool gains_from_coalescing() const override { return true; }

  private:
    int set_addresses(const std::vector<pawl::Prefix>& addresses, ErrorHandler* errh);
    int set_gateways(const std::vector<pawl::IpAddress>& gateways, ErrorHandler* errh);
    int check_sources(ErrorHandler* errh) const;
    bool has_ipv6() const { return interface_.second || !interface_.address.address.is_v4(); }
    uint32_t min_mtu() const;

    Packet* adapt(Packet* packet);
    static void send_reports(Timer* timer, void* network);

    String device_;
    uint32_t mtu_ = 0;
    bool uses_own_mac_ = false;
    bool promiscuous_ = false;
    bool bonded_ = false;
    pawl::InterfaceConfig interface_;
    pawl::LinkAdapter::Options link_;
    pawl::MacAddress own_mac_{};

    std::optional<pawl::LinkAdapter> adapter_;
    std::optional<pawl::Device> found_device_;
    std::list<pawl::BlackholeRule> rules_;
    pawl::HandlerCounter other_vlan_frames_;

    PawlElement* owner_ = nullptr;
    Timer report_timer_{send_reports, this};
    std::mutex listener_mutex_;
    std::optional<pawl::MulticastListener> listener_;
};

CLICK_ENDDECLS
