#pragma once

#include "tests/sim/chain/chain.hh"

namespace pawl::sim::chain {

struct ScheduleResult {
    std::string problem;  // Empty if the ledger is content and the chain healed.
    std::string journal;
    std::map<std::string, uint64_t> events;  // How often each thing worth testing came about.
};

// Draws a chain, its links, traffic and faults from the seed. Then it heals everything, and demands
// that the chain drains, converges and carries packets. One schedule in eight goes beyond f.
ScheduleResult run_schedule(uint64_t seed, Flaw flaw = Flaw::none);

}  // namespace pawl::sim::chain
