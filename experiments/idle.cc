// What idle sessions cost the primary, in the simulator: memory, and time for each packet.
// One run is one trial of each load. idle.py repeats it, and reads what it prints.

#include <fmt/core.h>
#include <sodium/core.h>

#include "tests/sim/idle.hh"

namespace {

using namespace pawl;

constexpr size_t few = 1'000;
constexpr size_t many = 100'000;
constexpr int bursts = 2'000;
constexpr int burst_size = 16;

// Nanoseconds for each packet, while messages go to sessions picked from the first `active`.
double trial(sim::World& world, size_t active) {
    sim::NodeHost& primary = world.primary();
    primary.busy = {};
    primary.frames_received = 0;
    for (int burst = 0; burst < bursts; ++burst) {
        for (int i = 0; i < burst_size; ++i) world.client.nudge(world.random.next() % active);
        world.run_for(500us);
    }
    return static_cast<double>(primary.busy.count()) / static_cast<double>(primary.frames_received);
}

// The first pass fills the caches.
double warm_trial(sim::World& world, size_t active) {
    trial(world, active);
    return trial(world, active);
}

}  // namespace

int main() {
    sim::World small;
    sim::World large;
    if (sodium_init() < 0 || !small.start() || !large.start() ||
        !sim::open_idle_sessions(small, few) || !sim::open_idle_sessions(large, many)) {
        fmt::print(stderr, "the sessions did not all open\n");
        return 1;
    }

    const double base = warm_trial(small, few);
    const auto row = [&](size_t open, size_t active, double cost) {
        fmt::print("{:>7} open, traffic on {:>7}: {:5.0f} ns a packet, {:.2f}x\n", open, active,
                   cost, cost / base);
    };
    row(few, few, base);
    row(many, few, warm_trial(large, few));
    row(many, many, warm_trial(large, many));
    fmt::print("An idle session, which is two connections: {} bytes\n",
               sim::power_off_and_weigh(large.primary()) / many);
    fmt::print("Targets: at most 2.00x, and 2048 bytes\n");
    return large.checker.wrong_byte().empty() ? 0 : 1;
}
