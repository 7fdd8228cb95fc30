#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "lib/acceltcp/settings.hh"

namespace pawl::sim {

// How much may go wrong, and so what is promised.
enum class Weather : uint8_t {
    // One fault at a time, of those that the group promises to survive. No stream may break.
    faults,
    // With a witness: pauses, cuts, partitions and switchovers, overlapping at will. The same.
    partitions,
    // With a witness or in strict mode: losses of power too. No stale node may ever serve.
    disasters,
};

// A safeguard to leave out, which the schedules ought to notice.
enum class Flaw : uint8_t { none, no_output_commit, no_witness };

enum class Offloading : uint8_t { none, some };

struct ScheduleResult {
    std::string problem;  // Empty if the promise held and the group healed.
    std::string journal;
    std::map<std::string, unsigned> live_faults;  // By name, those that hit streams in progress.
    acceltcp::Counters offloaded;
};

// Draws the group, peers, links, traffic and faults from the seed. Then it heals everything, and
// demands that the group converges.
ScheduleResult run_schedule(uint64_t seed, Weather weather = Weather::faults,
                            Flaw flaw = Flaw::none, Offloading offloading = Offloading::none);

}  // namespace pawl::sim
