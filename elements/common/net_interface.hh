#pragma once

#include <array>
#include <cstdint>
#include <string>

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

}  // namespace pawl
