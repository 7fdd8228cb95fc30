#pragma once

#include <cstdint>

#include "lib/net/device_name.hh"

namespace pawl::dpdk {

// DPDK's number for the port. A device that DPDK lacks is added, and no other is touched. The
// drivers of Linux interfaces fix their `queues` now. Throws std::runtime_error.
uint16_t find_port(const DeviceName& name, unsigned queues, unsigned descriptors);

// The size of a slot in an AF_PACKET ring. The driver wants buffers that are as large.
unsigned af_packet_frame_size(uint32_t mtu);

// As by `ip link set promisc on`.
bool is_set_promiscuous(const std::string& interface);

// How many queues an AF_XDP port must read to see all of its interface's frames. Throws
// std::runtime_error if it could not.
unsigned receive_channels(const std::string& interface);

}  // namespace pawl::dpdk
