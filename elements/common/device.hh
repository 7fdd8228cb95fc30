#pragma once

#include <memory>
#include <optional>
#include <string>

#include "elements/common/net_interface.hh"
#include "lib/base/time.hh"
#include "lib/net/address.hh"
#include "lib/net/frame.hh"

namespace pawl {

class DpdkPort;

// The Linux interface or DPDK port that a DEV keyword names, for an element that does not move its
// frames. It is looked up once every element is configured.
class Device {
  public:
    // Throws std::runtime_error, with a message meant for the user.
    explicit Device(const std::string& name);

    const std::string& name() const { return name_; }
    const MacAddress& ether_address() const { return ether_address_; }
    uint32_t mtu() const { return mtu_; }
    // The interface on which the host's kernel sees its frames too, if there is one.
    const std::string& interface() const { return interface_; }
    // What a user does to get another MTU.
    std::string how_to_set_mtu(size_t mtu) const;

    // It looks only every few milliseconds. For one thread at a time.
    bool has_carrier(Time now);
    // Past the pipeline. Throws std::runtime_error.
    void send(const Frame& frame) const;

  private:
    std::string name_;
    std::string interface_;
    MacAddress ether_address_{};
    uint32_t mtu_ = 0;
    std::shared_ptr<DpdkPort> port_;
    std::optional<CarrierWatch> carrier_;
    Time next_look_{};
    bool has_carrier_ = true;
};

}  // namespace pawl
