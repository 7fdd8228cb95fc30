#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "elements/common/file_descriptor.hh"

namespace pawl {

// An Ethernet (or loopback) interface of this network namespace, as it was when looked up.
struct NetInterface {
    // Needs no privilege. Throws std::runtime_error, with a message meant for the user.
    static NetInterface find(const std::string& name);

    std::string name;
    int index = 0;
    std::array<uint8_t, 6> ether_address{};
    uint32_t mtu = 0;
};

// Whether an interface has a carrier, at the cost of a system call.
class CarrierWatch {
  public:
    explicit CarrierWatch(std::string name);

    // True until the kernel has had the interface up: the frames may take another way.
    bool has_carrier();

  private:
    std::string name_;
    FileDescriptor any_socket_;
    bool has_been_up_ = false;
};

}  // namespace pawl
