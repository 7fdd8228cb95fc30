#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/sim/chain/chain.hh"
#include "tests/sim/environment.hh"

namespace pawl::sim::chain {
namespace {

using ftc::RingFrame;
using ftc::Side;

constexpr size_t full_size = 1500 + RingFrame::link_headers;

void expect_agreement(Chain& chain) {
    chain.drain();
    EXPECT_EQ(chain.problem(), "") << chain.world.journal;
}

void offer_evenly(World& world, unsigned packets, Duration gap, unsigned reply_percent = 0) {
    for (unsigned i = 0; i < packets; ++i) {
        world.offer(world.random.percent(reply_percent) ? Side::outside : Side::inside, i * gap);
    }
}

uint64_t seed_of(const World& world) {
    return channel::derive_seed({}, "ftc frames " + world.chain);
}

// The first frame that a new packet causes, which does not arrive.
Packet intercept_frame(Chain& chain) {
    Packet caught;
    chain.world.tap = [&](const Host&, const Packet& frame) {
        caught = frame;
        return false;
    };
    chain.world.offer(Side::inside);
    chain.world.run_until([&] { return !caught.empty(); });
    chain.world.tap = {};
    return caught;
}

void hand_to(Host& host, World& world, const Packet& frame) {
    host.deliver(frame, std::nullopt);
    world.run_until([&] { return host.queued() == 0; });
}

TEST(ChainTraffic, ALonePacketIsReleasedWithinTwoTripsRoundTheRing) {
    for (uint8_t middleboxes = 1; middleboxes <= ftc::max_middleboxes; ++middleboxes) {
        for (uint8_t failures = 0; failures <= ftc::max_failures; ++failures) {
            SCOPED_TRACE(fmt::format("{} middleboxes, f = {}", middleboxes, failures));
            Chain chain({.shape = {middleboxes, failures}, .most_threads = 3});
            World& world = chain.world;
            chain.start();
            for (unsigned i = 0; i < 8; ++i) {
                world.middleboxes.set({.large_percent = i < 4 ? 0U : 100U});
                world.run_for(4ms);
                world.offer(i % 2 == 0 ? Side::inside : Side::outside, 0us,
                            i % 4 < 2 ? 64 : full_size);
                EXPECT_TRUE(world.run_until([&] { return world.tally.released == i + 1; },
                                            2 * chain.size() * world.link.delay))
                    << "packet " << i;
            }
            EXPECT_EQ(world.tally.held, failures > 0 ? 8U : 0U);
            expect_agreement(chain);
        }
    }
}

TEST(ChainTraffic, ARingOfTwoDoesNotEchoACommit) {
    Chain chain({.shape = {1, 1}});
    World& world = chain.world;
    chain.start();
    world.run_for(4ms);
    const uint64_t before = world.tally.frames;
    world.offer(Side::inside);
    world.run_for(4ms);
    EXPECT_EQ(world.tally.released, 1U);
    EXPECT_EQ(world.tally.frames - before, 2U);  // The log, and its commit.
    expect_agreement(chain);
}

// Whichever frame it is, long before the next routine probe.
TEST(ChainTraffic, ALostLogOrCommitIsMadeGoodAtOnce) {
    for (const Side side : {Side::inside, Side::outside}) {
        for (const bool only_reads : {false, true}) {
            unsigned frames = 1;
            for (unsigned victim = 0; victim < frames; ++victim) {
                Chain chain({.shape = {4, 1}, .workload = {.keys = 1}});
                World& world = chain.world;
                chain.start();
                frames = 0;
                world.tap = [&](const Host&, const Packet& frame) {
                    const auto parsed = RingFrame::parse(frame, seed_of(world));
                    return !parsed || parsed->has_packet() || frames++ != victim;
                };
                world.offer(side);
                world.offer(side == Side::inside ? Side::outside : Side::inside, 10us, 64,
                            only_reads);
                EXPECT_TRUE(world.run_until([&] { return world.tally.released == 2; }, 10ms))
                    << "frame " << victim;
                expect_agreement(chain);
            }
            EXPECT_GE(frames, 4U);
        }
    }
}

// The exit is no member of the group whose write the packet read.
TEST(ChainTraffic, AReaderWaitsForACommitThatWasLost) {
    Chain chain({.shape = {4, 1}, .workload = {.keys = 1, .filter_percent = 100}});
    World& world = chain.world;
    chain.start();
    world.tap = [&](const Host& from, const Packet& frame) {
        const auto parsed = RingFrame::parse(frame, seed_of(world));
        return &from != &chain.at(2) || (parsed && parsed->has_packet());
    };
    world.offer(Side::inside);
    world.run_until([&] { return world.middleboxes.filtered == 1; });
    world.middleboxes.set({.keys = 1});
    world.offer(Side::inside, 60us, full_size, true);
    world.run_for(500us);
    ASSERT_EQ(chain.at(3).held(), 1U);

    world.tap = {};
    EXPECT_TRUE(world.run_until([&] { return world.tally.released == 1; }, 10ms));
}

TEST(ChainTraffic, ARingFrameFromAnEdgeIsDroppedAndCounted) {
    Chain chain({.shape = {2, 1}});
    chain.start();
    Packet frame = intercept_frame(chain);
    for (int tags = 0; tags <= 2; ++tags) {
        chain.at(0).deliver(frame, Side::inside);
        chain.at(1).deliver(frame, Side::outside);
        frame.insert(frame.begin() + 12, {0x81, 0x00, 0x00, 0x07});
    }
    expect_agreement(chain);
    EXPECT_EQ(chain.world.counter("forged_drops"), 6U);
    EXPECT_EQ(chain.world.counter("admitted"), 1U);
    EXPECT_EQ(chain.world.tally.released, 0U);
}

TEST(ChainTraffic, ADamagedHeaderOrTrailerIsDroppedAndCounted) {
    Chain chain({.shape = {2, 1}});
    chain.start();
    const Packet frame = intercept_frame(chain);
    Host& next = chain.at(1);
    uint64_t sent = 0;
    for (size_t at = 0; at < frame.size(); ++at, ++sent) {
        hand_to(next, chain.world, {frame.begin(), frame.begin() + at});
        if (at - RingFrame::header_size < Payload::min_packet_size) continue;
        for (int bit = 0; bit < 8; ++bit, ++sent) {
            Packet damaged = frame;
            damaged[at] ^= 1 << bit;
            hand_to(next, chain.world, damaged);
        }
    }
    EXPECT_EQ(next.counter("damaged_drops") + next.counter("foreign_drops"), sent);
    expect_agreement(chain);
    EXPECT_EQ(chain.world.counter("logs_resent"), 1U);
    EXPECT_EQ(chain.world.tally.released, 0U);
}

TEST(ChainTraffic, ALogCannotSkipAReplicaOrComeFromAStranger) {
    Chain chain({.shape = {1, 2}});
    chain.start();
    Packet frame = intercept_frame(chain);
    Host& tail = chain.at(2);
    const uint64_t replicated = tail.counter("logs_replicated");
    std::ranges::copy(tail.mac(), frame.begin());
    hand_to(tail, chain.world, frame);
    EXPECT_EQ(tail.counter("damaged_drops"), 1U);

    const RingFrame stranger{.destination = tail.mac(), .source = {2, 9, 9, 9, 9, 9}, .epoch = 1};
    stranger.seal(frame, {}, 1, seed_of(chain.world));
    hand_to(tail, chain.world, frame);
    EXPECT_EQ(tail.counter("foreign_drops"), 1U);
    EXPECT_EQ(tail.counter("logs_replicated"), replicated);
    expect_agreement(chain);
}

TEST(ChainTraffic, AnOversizedPacketIsDroppedAndCounted) {
    Chain chain({.shape = {2, 1}});
    chain.start();
    chain.world.offer(Side::inside, 0us, full_size + 1);
    chain.world.offer(Side::inside, 0us, full_size);
    expect_agreement(chain);
    EXPECT_EQ(chain.world.counter("too_long_drops"), 1U);
    EXPECT_EQ(chain.world.tally.released, 1U);
}

TEST(ChainTraffic, AFullTableDropsAndCounts) {
    Chain chain(
        {.shape = {2, 1}, .workload = {.keys = 1 << 20, .capacity = 20, .most_accesses = 3}});
    chain.start();
    offer_evenly(chain.world, 100, 10us);
    expect_agreement(chain);
    EXPECT_EQ(chain.world.middleboxes.read(*chain.at(1).node().store(0)).records.size(), 20U);
    EXPECT_GE(chain.world.counter("table_full_drops"), 80U);
    EXPECT_EQ(chain.world.counter("table_full_drops") + chain.world.tally.released, 100U);
}

TEST(ChainTraffic, AFullBufferDropsAndCounts) {
    Chain chain({.shape = {1, 1}, .buffer_size = 10});
    chain.start();
    chain.at(1).pause(5ms);
    offer_evenly(chain.world, 100, 10us);
    expect_agreement(chain);
    EXPECT_EQ(chain.world.tally.released, 10U);
    EXPECT_EQ(chain.world.tally.buffer_full, 90U);
}

TEST(ChainTraffic, AFullLogWindowDropsAndCounts) {
    constexpr size_t window = ftc::Replica::window;
    Chain chain({.shape = {1, 2}, .buffer_size = 2 * window});
    World& world = chain.world;
    chain.start();
    world.link.loss_percent = 100;
    offer_evenly(world, window + 100, 1us);
    world.run_for(20ms);
    EXPECT_EQ(chain.at(0).node().status(chain.at(0).clock()).logs, window);
    EXPECT_EQ(world.counter("log_full_drops"), 100U);

    world.link.loss_percent = 0;
    expect_agreement(chain);
    EXPECT_EQ(world.tally.released, window);
    EXPECT_LE(world.counter("logs_resent"), 2 * window);  // Once on each link.
}

TEST(ChainTraffic, ABrokenRingStopsAdmittingAndGoesQuiet) {
    Chain chain({.shape = {3, 1}});
    World& world = chain.world;
    chain.start();
    chain.at(2).pause(4s);
    offer_evenly(world, 10, 1ms);
    world.run_for(2s);
    EXPECT_FALSE(chain.at(0).node().serves(Side::inside, chain.at(0).clock()));
    const uint64_t frames = world.tally.frames;
    world.run_for(1s);
    EXPECT_LE(world.tally.frames - frames, 150U);

    EXPECT_TRUE(chain.wait_until_serving());
    expect_agreement(chain);
    EXPECT_EQ(world.tally.released, 10U);
}

TEST(ChainTraffic, HeavyLossCostsOnlyThePacketsThatItHits) {
    Chain chain(
        {.shape = {3, 2}, .workload = {.keys = 100}, .most_threads = 2, .buffer_size = 4096});
    World& world = chain.world;
    chain.start();
    world.link.loss_percent = 30;
    offer_evenly(world, 4000, 50us, 50);
    world.run_for(200ms);
    const uint64_t in_time = world.tally.released;
    expect_agreement(chain);

    EXPECT_GE(world.tally.released, 1850U);  // Of the 1,960 that should get over two links.
    EXPECT_GE(in_time, world.tally.released / 2);
    // The least possible is 0.43 for each.
    EXPECT_LE(world.counter("logs_resent"), world.counter("logs_replicated") * 6 / 10);
}

// Packets released, as a percentage of the frames which the slowest node can take.
struct Goodput {
    uint64_t onset;
    uint64_t sustained;
};

// Twice 300 ms, at three times the rate of that node, whose queue then drops logs too. At the onset
// it also drops the probes that would tell the edges to hold back, so the logs fill up first.
Goodput goodput_in_overload(uint64_t seed, std::vector<unsigned> threads, unsigned reply_percent) {
    Chain chain({.seed = seed,
                 .shape = {3, 1},
                 .workload = {.keys = 100},
                 .threads = std::move(threads),
                 .buffer_size = 16384,
                 .frame_cost = 20us});
    World& world = chain.world;
    chain.start();
    const auto overload = [&]() -> uint64_t {
        const uint64_t before = world.tally.released;
        for (int round = 0; round < 300; ++round) {
            offer_evenly(world, 150, 6us, reply_percent);
            world.run_for(1ms);
        }
        return (world.tally.released - before) * 100 / (300ms / world.setup.frame_cost);
    };
    const Goodput goodput{overload(), overload()};
    expect_agreement(chain);
    EXPECT_GT(world.tally.overruns, 20000U);
    EXPECT_GT(world.counter("logs_resent"), 10000U);
    EXPECT_LE(world.counter("logs_refused"), world.counter("logs_replicated") / 5);
    return goodput;
}

TEST(ChainTraffic, OverloadCausesNoCollapseAndNoStormOfDuplicates) {
    constexpr uint64_t seeds = 6;
    const uint64_t first = from_environment("PAWL_SEED", 1);
    Goodput total{};
    for (uint64_t seed = first; seed < first + seeds; ++seed) {
        SCOPED_TRACE(fmt::format("seed {}", seed));
        const Goodput goodput = goodput_in_overload(seed, {1, 1, 3}, 50);
        EXPECT_GE(goodput.sustained, 45U);
        total.onset += goodput.onset;
        total.sustained += goodput.sustained;
    }
    // Over many seeds these are 38 and 59. If the edges never refused a packet, 20 and 43.
    EXPECT_GE(total.onset / seeds, 25U);
    EXPECT_GE(total.sustained / seeds, 52U);
}

TEST(ChainTraffic, OverloadInOneDirectionKeepsTheSlowestNodeUseful) {
    const uint64_t first = from_environment("PAWL_SEED", 1);
    for (uint64_t seed = first; seed < first + 3; ++seed) {
        SCOPED_TRACE(fmt::format("seed {}", seed));
        const Goodput goodput = goodput_in_overload(seed, {3, 3, 1}, 0);
        EXPECT_GE(goodput.onset, 70U);
        EXPECT_GE(goodput.sustained, 80U);
    }
}

void mutate(Packet& frame, Random& random) {
    const size_t start = RingFrame::header_size;
    for (auto changes = random.between(1, 3); changes > 0; --changes) {
        const size_t at = random.between(start, frame.size() - 1);
        const size_t length = std::min(random.pick<size_t>({1, 1, 2, 8}), frame.size() - at);
        const auto byte = random.pick<uint8_t>({0, 1, 4, 0x80, 0xff, random.bytes<1>()[0]});
        std::fill_n(frame.begin() + at, length, byte);
    }
    if (random.percent(20)) frame.resize(random.between(start, frame.size() + 40));
}

// As if a node that has the key had gone mad. The state is then nonsense, so nothing is audited.
TEST(ChainTraffic, NoFrameCrashesANodeEvenWithAValidTag) {
    for (uint64_t seed = 1; seed <= 12; ++seed) {
        const ftc::Shape shape{static_cast<uint8_t>(1 + seed % 3), 2};
        Chain chain({.seed = seed,
                     .shape = shape,
                     .workload = {.most_accesses = 3, .erase_percent = 30, .large_percent = 5}});
        World& world = chain.world;
        chain.start();
        world.tap = [&](const Host&, Packet& frame) {
            auto header = RingFrame::parse(frame, seed_of(world));
            if (!header || world.random.percent(50)) return true;
            mutate(frame, world.random);
            if (world.random.percent(10)) header->kind = RingFrame::Kind(world.random.next() % 3);
            if (world.random.percent(10)) header->packet_size = world.random.next() % 100;
            const size_t least = RingFrame::header_size + header->packet_size + 16;
            frame.resize(std::max(frame.size(), least));
            header->seal(frame, {}, 0, seed_of(world));
            return true;
        };
        offer_evenly(world, 200, 40us, 40);
        world.run_for(12ms);
        EXPECT_GT(world.counter("damaged_drops"), 20U);
        EXPECT_GT(world.counter("logs_replicated"), 20U);

        Attempt attempt(world, 2, chain.members(), {}, false);
        while (attempt.stage() < Attempt::Stage::done) attempt.step();
        EXPECT_EQ(attempt.stage(), Attempt::Stage::done);
    }
}

}  // namespace
}  // namespace pawl::sim::chain
