#include <gtest/gtest.h>

#include "lib/hatcp/proxy.hh"
#include "tests/sim/cluster_world.hh"
#include "tests/sim/environment.hh"

namespace pawl::sim {
namespace {

using hatcp::Shard;

// About three seconds of traffic each way.
constexpr Script lasting = {.length = 30'000, .largest_write = 100, .write_pause = 10ms};

uint64_t sessions_in(const Shard& shard) {
    return shard.sessions().size();
}

uint64_t directory_size(const Shard& shard) {
    return shard.migration()->directory().away() + shard.migration()->directory().guests();
}

void open_streams(ClusterWorld& world, unsigned count, const Script& script = lasting) {
    const uint64_t wanted = world.server.conversations() + count;
    world.server_script = script;
    for (unsigned i = 0; i < count; ++i) world.client.connect(service, script);
    ASSERT_TRUE(world.run_until([&] { return world.server.conversations() == wanted; }));
    world.run_for(5ms);
}

class Clustering : public testing::Test {
  protected:
    explicit Clustering(unsigned nodes = 3, bool bonded = true) : world({.nodes = nodes}, bonded) {}

    void TearDown() override {
        if (HasFailure()) ADD_FAILURE() << world.journal;
    }
    void start_with(unsigned streams, const Script& script = lasting) {
        ASSERT_TRUE(world.start());
        open_streams(world, streams, script);
    }
    void migrate(ClusterHost& from, ClusterHost& to, uint64_t count = UINT64_MAX) {
        ASSERT_EQ(world.migrate(from, to, count), "");
        ASSERT_TRUE(world.await_migrations());
    }
    void await_order() {
        ASSERT_TRUE(world.run_until([&] { return world.is_in_order(); }, 1min));
    }
    // Its replica is the third node, whose own group the first replicates.
    void lose_the_second_group() {
        world.journal.clear();
        second.power_on();
        world.members[2].power_on();
        await_order();
        ASSERT_TRUE(world.logged("group 1: nobody serves the address"));
    }
    uint64_t retransmissions() const {
        return world.client.stack().counters().retransmits +
               world.server.stack().counters().retransmits +
               world.sum([](const Shard& shard) { return shard.stack().counters().retransmits; });
    }

    ClusterWorld world;
    ClusterHost& first = world.members[0];
    ClusterHost& second = world.members[1];
};

TEST_F(Clustering, SpreadsSessionsAndPassesOnWhatTheSwitchMisplaces) {
    start_with(60);
    for (ClusterHost& host : world.members) {
        EXPECT_GT(host.sessions(), 10U);
        EXPECT_GT(host.cluster().counters().frames_passed, 0U);
    }
    EXPECT_EQ(world.finish(), "");
    EXPECT_EQ(retransmissions(), 0U);
}

TEST_F(Clustering, SurvivesTheLossOfEachNodeAndGivesItsGroupBack) {
    start_with(30, {.length = 10'000, .largest_write = 100, .write_pause = 100ms});
    for (ClusterHost& host : world.members) {
        host.power_off();
        world.run_for(1s);
        for (ClusterHost& other : world.members) {
            EXPECT_TRUE(!other.running() || other.cluster().is_protected());
        }
        host.power_on();
        await_order();
        ASSERT_FALSE(world.checker.all_ended());
    }
    EXPECT_EQ(world.finish(), "");
}

TEST_F(Clustering, GrowsFromOneNodeUnderLoadWithoutLosingAPacket) {
    first.power_on();
    world.run_for(1s);
    open_streams(world, 30);
    EXPECT_EQ(first.sessions(), 30U);
    for (ClusterHost& host : world.members) {
        if (host.running()) continue;
        host.power_on();
        host.cut(Link::data) = Cut::carrier;  // As while LACP negotiates.
    }
    world.run_for(100ms);
    world.network.mend();
    await_order();
    EXPECT_LT(first.sessions(), 20U);
    EXPECT_EQ(world.finish(), "");
    EXPECT_EQ(retransmissions(), 0U);
}

TEST_F(Clustering, ANodeThatLosesItsPortHandsItsGroupOver) {
    start_with(30);
    first.cut(Link::data) = Cut::carrier;
    world.run_for(1500ms);
    EXPECT_TRUE(second.cluster().is_protected());
    second.power_off();
    EXPECT_EQ(world.finish(), "");
    world.network.mend();
    second.power_on();
    await_order();
}

TEST_F(Clustering, ANodeThatLosesItsSyncLinkStandsAside) {
    start_with(30);
    migrate(second, first);
    first.cut(Link::sync) = Cut::silent;
    ASSERT_TRUE(world.run_until([&] { return first.cluster().is_cut_off(); }, 80ms));
    first.cut(Link::data) = Cut::carrier;  // It leaves the bond.
    world.run_for(1s);
    first.cut(Link::sync) = Cut::none;
    ASSERT_TRUE(world.run_until([&] { return !first.cluster().is_cut_off(); }, 80ms));
    world.network.mend();
    await_order();
    EXPECT_EQ(world.finish(), "");
}

TEST_F(Clustering, AGroupRestsWhileItsPreferredNodeHasNoPort) {
    for (ClusterHost& host : world.members) host.layout.replicas = 2;
    ASSERT_TRUE(world.start());
    first.cut(Link::data) = Cut::carrier;
    world.run_for(10s);
    EXPECT_EQ(second.cluster().node(0)->epoch(), 2U);
}

TEST_F(Clustering, ANodeOnStandbyLeadsNothingUntilThatEnds) {
    start_with(30);
    ASSERT_EQ(first.cluster().start_standby(false, first.clock()), "");
    world.run_for(2s);
    EXPECT_NE(first.cluster().role(), hatcp::Role::primary);
    first.cluster().end_standby();
    await_order();
    EXPECT_EQ(world.finish(), "");
    EXPECT_EQ(retransmissions(), 0U);
}

TEST_F(Clustering, ACommandReachesEveryGroup) {
    ASSERT_TRUE(world.start());
    const Endpoint other{backend.address, 9};
    ASSERT_TRUE(second.cluster().submit({0, other.to_string()}));
    world.run_for(10ms);
    EXPECT_EQ(world.sum([&](const Shard& shard) {
        return static_cast<const hatcp::Proxy&>(shard.sessions().function(0)).backend() == other;
    }),
              3U);
}

using Migrating = Clustering;

TEST_F(Migrating, LosesNoPacketAndTheSourceThenDropsOutOfThePath) {
    start_with(30);
    const uint64_t together = first.sessions() + second.sessions();
    migrate(first, second);
    EXPECT_EQ(first.sessions(), 0U);
    EXPECT_EQ(second.sessions(), together);

    world.run_for(100ms);
    const uint64_t detoured = first.cluster().counters().frames_detoured;
    EXPECT_GT(detoured, 0U);
    EXPECT_EQ(world.finish(), "");
    EXPECT_EQ(first.cluster().counters().frames_detoured, detoured);
    EXPECT_EQ(retransmissions(), 0U);
    EXPECT_TRUE(world.run_until([&] { return world.sum(directory_size) == 0; }, 5min));
}

TEST_F(Migrating, CarriesFullBuffersInBothDirections) {
    start_with(6, {.length = 6'000'000, .read_delay = 1s});
    world.run_for(200ms);
    for (const size_t from : {0, 1, 2}) migrate(world.members[from], world.members[(from + 1) % 3]);
    EXPECT_EQ(first.sessions(), 6U);
    EXPECT_EQ(world.finish(), "");
}

TEST_F(Migrating, SessionsOutliveTheirSourceAndThenTheirNewNode) {
    start_with(30);
    migrate(first, second);
    first.power_off();
    world.run_for(1s);
    second.power_off();
    EXPECT_EQ(world.finish(), "");
}

TEST_F(Migrating, MovesOnlyTheSessionOfTheNamedClient) {
    start_with(30);
    std::optional<Endpoint> client;
    first.cluster().each_shard([&](const Shard& shard) {
        client = shard.stack().connection(shard.sessions().connections(2).at(0)).flow().remote;
    });
    const uint64_t before = first.sessions();
    ASSERT_EQ(first.cluster().start_migration({.to = second.config.sync, .peer = client}), "");
    ASSERT_TRUE(world.await_migrations());
    EXPECT_EQ(first.sessions(), before - 1);
    EXPECT_EQ(world.finish(), "");
}

TEST_F(Migrating, ASessionComesBackFromAShardWithNoRoom) {
    for (ClusterHost& host : world.members) host.shard.tcp.max_connections = 3 * 20;
    start_with(15);
    migrate(first, second);
    migrate(world.members[2], second);
    EXPECT_EQ(second.sessions(), 10U);
    EXPECT_GT(world.sum([](const Shard& shard) {
        return shard.migration()->counters().sessions_returned;
    }),
              0U);
    EXPECT_EQ(world.finish(), "");
}

TEST_F(Migrating, IsRefusedWithAReason) {
    ASSERT_TRUE(world.start());
    EXPECT_EQ(world.migrate(first, first), "10.2.0.1:7400 is this node");
    EXPECT_EQ(first.cluster().start_migration({backend}), "10.0.0.20:8080 is not in CLUSTER");
    second.power_off();
    world.run_for(100ms);
    EXPECT_EQ(world.migrate(first, second), "10.2.0.2:7400 is silent, or serves no group");
}

TEST_F(Migrating, LeavesOneOwnerWhicheverNodeDiesAtWhicheverMoment) {
    for (const size_t victim : {0, 1, 2}) {
        bool interrupted = true;
        Duration after = 0us;
        for (; interrupted; after += 20us) {
            ClusterWorld run;
            ASSERT_TRUE(run.start());
            open_streams(run, 6, {.length = 4000, .largest_write = 100, .write_pause = 20ms});
            ASSERT_GT(run.members[0].sessions(), 0U);
            ASSERT_EQ(run.migrate(run.members[0], run.members[1]), "");
            run.run_for(after);
            interrupted = run.members[0].cluster().is_migrating();
            run.network.lose_in_flight(run.members[victim], Link::sync);
            run.members[victim].power_off();
            run.run_for(500ms);
            ASSERT_EQ(run.sum(sessions_in), 6U) << after.count() << '\n' << run.journal;
            ASSERT_EQ(run.finish(), "") << after.count() << '\n' << run.journal;
        }
        EXPECT_GT(after, 300us);
    }
}

TEST_F(Migrating, WhenAWholeGroupIsLostItsGuestsAreResetAndTheRestGoOn) {
    start_with(30);
    const uint64_t elsewhere = world.members[2].sessions();
    migrate(first, second);
    lose_the_second_group();
    EXPECT_EQ(world.sum(sessions_in), elsewhere);
    EXPECT_NE(world.finish().find("broke"), std::string::npos);
    EXPECT_EQ(world.checker.wrong_byte(), "");
    EXPECT_EQ(world.sum(directory_size), 0U);
}

TEST_F(Migrating, SessionsOutliveTheWholeGroupThatTheyLeft) {
    start_with(30, {.length = 200, .largest_write = 100, .write_pause = 5s});
    migrate(second, first);
    lose_the_second_group();
    EXPECT_EQ(world.finish(), "");
}

struct ClusterOfTwo : Clustering {
    ClusterOfTwo() : Clustering(2, false) {}
};

TEST_F(ClusterOfTwo, RebalancesHalfOfSixtyFourBusyConnectionsOnAPlainSwitch) {
    start_with(64);
    migrate(second, first);
    ASSERT_EQ(first.sessions(), 64U);
    for (ClusterHost& host : world.members) host.cluster().set_rebalance(true);
    world.run_for(2500ms);
    EXPECT_EQ(second.sessions(), 32U);
    EXPECT_EQ(first.cluster().counters().rebalances + second.cluster().counters().rebalances, 1U);
    EXPECT_EQ(retransmissions(), 0U);
    first.power_off();
    EXPECT_EQ(world.finish(), "");
}

// Migrations among up to six nodes, with a crash or a pause in the middle of some.
std::string run_cluster_schedule(uint64_t seed, std::string& journal, uint64_t& moved) {
    Random draw(~seed);
    const bool bonded = draw.percent(70);
    ClusterWorld world({.seed = seed,
                        .client = {.timestamps = draw.percent(80)},
                        .nodes = draw.pick({2U, 3U, 3U, 4U, 6U}),
                        .witness = draw.percent(30)},
                       bonded);
    const auto any_member = [&]() -> ClusterHost& {
        return world.members[draw.next() % world.members.size()];
    };
    const auto play = [&]() -> std::string {
        world.network.sync = {draw.between(10us, 500us), draw.pick({0us, 50us}),
                              draw.pick({0U, 0U, 2U})};
        world.network.data = {draw.between(10us, 1ms), 0us, draw.pick({0U, 0U, 2U})};
        if (!world.start()) return "the cluster never formed";
        for (uint64_t round = draw.between(1, 3); round > 0; --round) {
            open_streams(world, 4, {.length = 2000, .largest_write = 50, .write_pause = 50ms});
            open_streams(world, 2, {.length = 200'000, .largest_write = 5000, .write_pause = 2ms});
            for (uint64_t moves = draw.between(1, 6); moves > 0; --moves) {
                const uint64_t count = draw.between(1, 6);
                ClusterHost& to = any_member();
                world.migrate(any_member(), to, count);
                world.run_for(draw.between(0us, draw.pick<Duration>({500us, 5ms})));
            }
            ClusterHost& victim = any_member();
            const Duration away = draw.between(1ms, 400ms);
            if (draw.percent(60)) {
                world.note("power off " + victim.name());
                if (draw.percent(50)) world.network.lose_in_flight(victim, Link::sync);
                victim.power_off();
            } else {
                world.note("pause " + victim.name());
                victim.paused_until = world.network.now() + away;
            }
            world.run_for(away);
            if (!victim.running()) victim.power_on();
            world.run_for(200ms);
            if (!world.run_until([&] { return world.is_in_order(); }, 1min))
                return "it did not heal";
        }
        if (std::string verdict = world.finish(); !verdict.empty()) return verdict;
        moved += world.sum(
            [](const Shard& shard) { return shard.migration()->counters().sessions_arrived; });
        if (!world.run_until([&] { return world.sum(sessions_in) == 0; }, 1min))
            return "a session stayed";
        return world.logged("diverged") ? "a replica diverged" : "";
    };
    std::string problem = play();
    journal = std::move(world.journal);
    return problem;
}

TEST(ClusterSchedules, MigrateThroughCrashesAndPauses) {
    const uint64_t first = from_environment("PAWL_SEED", 1);
    const uint64_t count = from_environment("PAWL_SCHEDULES", 100);
    uint64_t moved = 0;
    for (uint64_t seed = first; seed < first + count; ++seed) {
        std::string journal;
        ASSERT_EQ(run_cluster_schedule(seed, journal, moved), "")
            << journal << "PAWL_SEED=" << seed;
    }
    EXPECT_GE(moved, count / 10 * 30);
}

}  // namespace
}  // namespace pawl::sim
