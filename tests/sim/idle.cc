#include "tests/sim/idle.hh"

#include <malloc.h>

// The sanitizers replace malloc, and keep their own count.
// NOLINTNEXTLINE(*-reserved-identifier)
extern "C" __attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes();

namespace pawl::sim {
namespace {

size_t heap_in_use() {
    if (__sanitizer_get_current_allocated_bytes != nullptr) {
        return __sanitizer_get_current_allocated_bytes();
    }
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

}  // namespace

bool open_idle_sessions(World& world, size_t count) {
    const Script script{.length = 1 << 30, .largest_write = idle_message_size, .write_pause = 24h};
    world.server_script = script;
    for (size_t opened = 1; opened <= count; ++opened) {
        world.client.connect(service, script);
        if (opened % 200 == 0) world.run_for(1ms);
    }
    world.run_for(1s);
    return world.checker.bytes_checked() == 2 * count * idle_message_size;
}

size_t power_off_and_weigh(NodeHost& host) {
    const size_t before = heap_in_use();
    host.power_off();
    return before - heap_in_use();
}

}  // namespace pawl::sim
