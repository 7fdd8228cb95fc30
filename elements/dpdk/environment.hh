#pragma once

#include <string>

// DPDK's process-wide part, the EAL.

namespace pawl::dpdk {

// Unless the host has started DPDK, starts it with what the named ports need. Throws
// std::runtime_error.
void ensure_started();

// Gives the calling thread its own caches of buffers.
void register_thread();

// What a user does when DPDK's memory runs out.
std::string how_to_get_memory();

}  // namespace pawl::dpdk
