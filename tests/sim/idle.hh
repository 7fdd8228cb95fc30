#pragma once

#include "tests/sim/world.hh"

namespace pawl::sim {

// Opens sessions that exchange a message each way and then stay open and silent, until
// EndHost::nudge() makes one write again. Returns whether all got that far.
bool open_idle_sessions(World& world, size_t count);

// Powers the node off, and returns how much heap memory that freed.
size_t power_off_and_weigh(NodeHost& host);

inline constexpr size_t idle_message_size = 200;

}  // namespace pawl::sim
