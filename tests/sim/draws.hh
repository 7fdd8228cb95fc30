#pragma once

#include "tests/sim/end_host.hh"

// What the schedules of HA/TCP and of FT-TCP draw alike.

namespace pawl::sim {

inline LinkQuality draw_link(Random& random, Duration slowest) {
    const Duration delay = random.between(10us, slowest);
    return {delay, random.pick({0us, 0us, delay / 2}), random.pick({0U, 0U, 1U, 2U, 5U}),
            random.pick({0U, 0U, 2U}), random.pick({0U, 0U, 1U})};
}

inline Script draw_script(Random& random, uint64_t longest) {
    const uint64_t length =
        random.between(Checker::min_length, random.pick<uint64_t>({100, 5000, longest}));
    return {.length = length,
            .largest_write = 1 + length / random.pick({1, 5, 40}),
            .write_pause = random.between(0us, random.pick<Duration>({0us, 5ms, 50ms})),
            .read_delay = random.percent(20) ? random.between(0us, 1500ms) : 0us,
            .nagle = random.percent(30)};
}

}  // namespace pawl::sim
