#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/sim/chain/schedule.hh"
#include "tests/sim/environment.hh"

namespace pawl::sim::chain {
namespace {

using ftc::Side;
using Events = std::map<std::string, uint64_t>;

// The least that a thousand schedules must bring about, or they test less than they claim.
void expect_coverage(Events& events, uint64_t thousands) {
    Events least{{"failures under traffic", 1500},
                 {"failures of f nodes at once", 600},
                 {"false alarms", 1000},
                 {"zombies superseded", 200},
                 {"zombies reused", 300},
                 {"planned replacements", 200},
                 {"pauses", 300},
                 {"sources lost", 50},
                 {"refusals beyond f", 80},
                 {"recoveries beyond f", 5},
                 {"packets released", 30000},
                 {"packets held", 30000},
                 {"packets discarded", 4000},
                 {"packets filtered", 10000},
                 {"hairpins", 10000},
                 {"full buffers", 2000},
                 {"records expired", 2000},
                 {"mappings checked", 10000},
                 {"writes lost", 8000},
                 {"logs_discarded", 10000},
                 {"logs_held", 10000},
                 {"logs_resent", 5000},
                 {"logs_refused", 3000},
                 {"stale_drops", 2000},
                 {"damaged_drops", 2000},
                 {"table_full_drops", 1000}};
    for (const std::string stage : {"fence", "configure", "fetch", "retire", "resume"}) {
        least["coordinator crashes at " + stage] = stage == "retire" ? 5 : 100;
        least["node failures at " + stage] = stage == "retire" ? 5 : 100;
    }
    for (unsigned position = 0; position < ftc::max_middleboxes; ++position) {
        least[fmt::format("failures at position {}", position)] = 5;
    }
    for (const auto& [name, times] : least) EXPECT_GE(events[name], times * thousands) << name;
}

TEST(ChainRecovery, SurvivesRandomFaultSchedules) {
    const uint64_t first = from_environment("PAWL_SEED", 1);
    const uint64_t count = from_environment("PAWL_SCHEDULES", 1000);
    Events events;
    for (uint64_t seed = first; seed < first + count; ++seed) {
        const ScheduleResult result = run_schedule(seed);
        ASSERT_EQ(result.problem, "")
            << result.journal << "Replay it with PAWL_SEED=" << seed << " PAWL_SCHEDULES=1 "
            << "pawl-unit --gtest_filter=ChainRecovery.SurvivesRandomFaultSchedules";
        for (const auto& [name, times] : result.events) events[name] += times;
    }
    expect_coverage(events, count / 1000);
}

TEST(ChainRecovery, ASeedReplaysExactly) {
    const ScheduleResult result = run_schedule(7);
    EXPECT_EQ(result.journal, run_schedule(7).journal);
    EXPECT_EQ(result.events, run_schedule(7).events);
    EXPECT_NE(result.journal, run_schedule(8).journal);
}

unsigned schedules_with_a_lost_release(Flaw flaw) {
    unsigned found = 0;
    for (uint64_t seed = 1; seed <= 50; ++seed) {
        found += run_schedule(seed, flaw).problem.starts_with("a released packet");
    }
    return found;
}

TEST(ChainRecovery, TheCheckerFailsWithoutTheBuffersHold) {
    EXPECT_GE(schedules_with_a_lost_release(Flaw::no_hold), 10U);
}

TEST(ChainRecovery, TheCheckerFailsIfReadersDoNotWait) {
    EXPECT_GE(schedules_with_a_lost_release(Flaw::readers_need_nothing), 1U);
}

// A node is replaced under traffic. Before step `step` of that, the coordinator crashes, or else
// the node at `second`. Returns whether there was such a step.
bool interrupt(bool planned, unsigned step, std::optional<unsigned> second) {
    Chain chain({.seed = step, .shape = {3, 2}, .workload = {.keys = 4}});
    chain.start();
    for (int i = 0; i < 8; ++i)
        chain.world.offer(i % 2 == 0 ? Side::inside : Side::outside, i * 40us);
    chain.world.run_for(300us);
    EXPECT_GT(chain.world.tally.released, 0U);
    EXPECT_GT(chain.at(0).held() + chain.at(2).held(), 0U);
    planned ? chain.plan_replacement(1) : chain.crash(chain.at(1));

    unsigned steps = 0;
    chain.recover([&](Attempt::Stage) {
        if (steps++ != step) return true;
        if (second) chain.crash(chain.at(*second));
        return second.has_value();
    });
    EXPECT_TRUE(chain.wait_until_serving());
    chain.drain();
    EXPECT_EQ(chain.problem(), "") << chain.world.journal;
    EXPECT_EQ(chain.tally.losses, 0U);
    return steps > step;
}

TEST(ChainRecovery, SurvivesASecondCrashAtEveryStep) {
    for (const bool planned : {false, true}) {
        for (const auto second : std::array<std::optional<unsigned>, 4>{std::nullopt, 0, 1, 2}) {
            unsigned step = 0;
            while (interrupt(planned, step, second)) ++step;
            EXPECT_GE(step, 15U);
        }
    }
}

// The reply's write at the first middlebox reaches its replica. Its write at the last does not.
TEST(ChainRecovery, TakesBackACommittedWriteWhoseCauseWasLost) {
    Chain chain({.shape = {3, 1}});
    chain.start();
    chain.world.tap = [&](const Host& from, const Packet& frame) {
        return &from != &chain.at(2) || destination_of(frame) != chain.at(0).mac();
    };
    chain.world.offer(Side::outside);
    chain.world.run_for(5ms);
    const auto receipts = [&](unsigned position, unsigned group) {
        return chain.world.middleboxes.read(*chain.at(position).node().store(group))
            .receipts.size();
    };
    ASSERT_EQ(receipts(1, 0), 1U);
    ASSERT_EQ(receipts(0, 2), 0U);

    chain.crash(chain.at(2));
    chain.world.tap = {};
    chain.recover();
    chain.drain();
    EXPECT_EQ(receipts(0, 0) + receipts(1, 0) + receipts(1, 1), 0U);
    EXPECT_EQ(chain.world.tally.released, 0U);
    EXPECT_EQ(chain.world.tally.discarded, 1U);
    EXPECT_EQ(chain.problem(), "");
}

TEST(ChainRecovery, AZombieLearnsThatItWasReplaced) {
    Chain chain({.shape = {2, 1}});
    chain.start();
    Host& zombie = chain.at(0);
    zombie.pause(10ms);
    chain.give_up(zombie);
    chain.recover();
    ASSERT_TRUE(zombie.node().serves(Side::inside, zombie.clock()));

    chain.world.run_for(100ms);
    EXPECT_FALSE(zombie.node().serves(Side::inside, zombie.clock()));
    EXPECT_EQ(zombie.node().status(zombie.clock()).phase, ftc::Phase::spare);
    EXPECT_EQ(zombie.node().store(0), nullptr);
}

TEST(ChainRecovery, RecordsExpireOnTimeWhateverTheNewHeadsClock) {
    for (const uint8_t failures : {0, 1}) {
        Chain chain({.shape = {1, failures}, .workload = {.lifetime = 5s}});
        chain.start();
        chain.world.offer(Side::inside);
        chain.world.run_for(2s);
        chain.plan_replacement(0);
        chain.recover();
        chain.world.run_for(1900ms);  // A recovery may skip up to a second.
        EXPECT_EQ(chain.world.middleboxes.expired, 0U);
        chain.world.run_for(1200ms);
        EXPECT_EQ(chain.world.middleboxes.expired, 1U);
        chain.drain();
        EXPECT_EQ(chain.problem(), "");
    }
}

}  // namespace
}  // namespace pawl::sim::chain
