#pragma once

#include <cstddef>

#include "lib/base/time.hh"

namespace pawl::ftc::control {

struct Limits {
    // Connections that have not shown the key. One more evicts the oldest of the busiest address.
    size_t strangers = 128;
    Duration handshake = 5s;
    // Connections that have. One more evicts the one that has been idle for longest.
    size_t sessions = 64;
    Duration idle = 20s;

    Duration stall = 2s;           // A source that is silent for this long is given up.
    Duration plan = 5s;            // How long a source waits to be configured itself.
    Duration reassurance = 250ms;  // Between signs of life during a long request.
};

}  // namespace pawl::ftc::control
