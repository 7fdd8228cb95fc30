#pragma once
// Reads the strings in which an element describes its ports.

#include <click/config.h>
#include <click/element.hh>

#include <array>
#include <vector>

namespace pawl::driver {

enum class Direction : uint8_t { agnostic, push, pull };

// The numbers of inputs and outputs nearest to those wanted that port_count() allows.
std::array<int, 2> allowed_ports(const Element& element, std::array<int, 2> wanted);

// What processing() says about a port.
Direction declared_direction(const Element& element, bool is_output, int port);

// The ports on the other side that flow_code() links with this one.
std::vector<int> flow_through(const Element& element, bool is_output, int port);

}  // namespace pawl::driver
