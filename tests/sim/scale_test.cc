#include <gtest/gtest.h>

#include "tests/sim/idle.hh"

namespace pawl::sim {
namespace {

TEST(Scale, AHundredThousandIdleSessionsAreSmallAndSurviveATakeover) {
    constexpr size_t count = 100'000;
    World world;
    ASSERT_TRUE(world.start());
    ASSERT_TRUE(open_idle_sessions(world, count));

    // A session is two connections, and even so it fits.
    const size_t each = power_off_and_weigh(world.a) / count;
    EXPECT_GT(each, 2 * sizeof(tcp::Connection));
    EXPECT_LE(each, 2048U);

    world.run_for(100ms);
    for (size_t nth = 0; nth < count; ++nth) world.server.nudge(nth);
    EXPECT_TRUE(world.run_until(
        [&] { return world.checker.bytes_checked() == 3 * count * idle_message_size; }, 10s));
    EXPECT_EQ(world.checker.wrong_byte(), "");
    EXPECT_EQ(world.b.node().shard()->stack().count(tcp::State::established), 2 * count);
}

TEST(Scale, SourcePortsInTimeWaitAreUsedAgain) {
    World world;
    world.a.shard.interface.sources = world.b.shard.interface.sources = {};
    world.server_script = {.length = 4, .closes_first = false};
    ASSERT_TRUE(world.start());
    for (size_t opened = 1; opened <= 66'000; ++opened) {
        world.client.connect(service, {.length = 4});
        if (opened % 100 == 0) world.run_for(1ms);
    }
    EXPECT_EQ(world.finish(), "");
    EXPECT_GT(world.a.node().shard()->stack().count(tcp::State::time_wait), 64'000U);
    EXPECT_TRUE(world.is_protected());
}

}  // namespace
}  // namespace pawl::sim
