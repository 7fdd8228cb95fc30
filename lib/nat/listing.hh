#pragma once

#include "lib/nat/sessions.hh"

namespace pawl::nat {

// The whole lists are sorted, and leave out times, so that copies of the state give the same text.

// A line for each session, in the direction that began it:
//     udp 10.0.0.2:5000 8.8.8.8:53 => 192.0.2.1:5000 8.8.8.8:53
std::string list_mappings(const Sessions& sessions, state::Store& store);
// Up to 10,000 of those lines, in no order.
std::string list_some_mappings(const Sessions& sessions, state::Store& store);

// A line for each half of one protocol's sessions, laid out as by Click:
//     (10.0.0.2, 5000, 8.8.8.8, 53) => (192.0.2.1, 5000, 8.8.8.8, 53) [*0 1]
std::string list_halves(const Sessions& sessions, state::Store& store, uint8_t protocol);

}  // namespace pawl::nat
