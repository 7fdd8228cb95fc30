#pragma once

#include "lib/channel/cipher.hh"
#include "lib/net/address.hh"

// What an element must ask of the machine that it starts on.

namespace pawl {

// Throws std::runtime_error, with a message meant for the user.
channel::SharedKey read_key_file(const std::string& path);

// Whether the host's own kernel has this address on any interface.
bool is_host_address(const IpAddress& address);

}  // namespace pawl
