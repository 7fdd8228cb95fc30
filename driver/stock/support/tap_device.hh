#pragma once

#include <click/etheraddress.hh>
#include <click/ipaddress.hh>

#include "elements/common/file_descriptor.hh"

namespace pawl::stock {

// What to make of a tap device. Addresses that are zero are left unset.
struct TapSettings {
    String name;
    EtherAddress ether;
    IPAddress address;  // Setting it also brings the device up.
    IPAddress mask;
    IPAddress gateway;  // For a default route.
};

// Creates the device, or attaches to it, and returns a non-blocking descriptor of bare frames.
// Updates a name such as "tap%d" to the kernel's choice. Throws std::system_error.
FileDescriptor open_tap(TapSettings& settings);

}  // namespace pawl::stock
