#pragma once

#include <cstdint>
#include <string>

namespace pawl::sim {

struct ScheduleResult {
    std::string problem;  // Empty if every stream arrived whole and the pair healed.
    std::string journal;
    unsigned live_crashes = 0;  // Of a primary that had streams in progress.
    uint64_t bytes = 0;
};

// Draws peers, links, traffic and faults from the seed. The faults are all ones that a pair
// promises to survive. Then it heals everything, and demands that the pair converges.
ScheduleResult run_schedule(uint64_t seed, bool output_commit = true);

}  // namespace pawl::sim
