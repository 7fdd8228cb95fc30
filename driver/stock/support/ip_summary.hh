#pragma once

#include <string>

#include "driver/stock/support/headers.hh"

namespace pawl::stock {

// IPPrint's one-line account of a packet whose IP header is complete. Unless `swap_echo` is set,
// the numbers in an ICMP echo are read in little-endian order.
std::string summarize_ip(const Packet* packet, bool swap_echo);

}  // namespace pawl::stock
