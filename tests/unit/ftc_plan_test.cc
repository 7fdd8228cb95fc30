#include <gtest/gtest.h>

#include "lib/ftc/node.hh"

namespace pawl::ftc {
namespace {

NodeConfig config_of(uint8_t number, Shape shape) {
    return {.shape = shape,
            .chain = "test",
            .incarnation = number,
            .control = {IpAddress::v4(0x0a000000 + number), 7500},
            .mac = {2, 0, 0, 0, 0, number}};
}

Report spare(uint8_t number, Shape shape) {
    return Node(config_of(number, shape)).report();
}

// Nodes 1, 2, ... that ran in epoch 1. Each replica is one log behind the node before it.
Roster running(Shape shape) {
    Roster roster;
    for (unsigned position = 0; position < shape.nodes(); ++position) {
        roster.ring.push_back(spare(position + 1, shape));
        roster.ring.back().configured = roster.ring.back().numbering = 1;
    }
    for (uint8_t group = 0; group < shape.middleboxes; ++group) {
        for (unsigned step = 0; step <= shape.failures; ++step) {
            roster.ring[shape.after(group, step)].prefixes[group] = 10 - step;
        }
    }
    return roster;
}

std::string refusal_of(auto action) {
    try {
        action();
    } catch (const Refusal& refusal) {
        return refusal.what();
    }
    return "";
}

std::string refusal(const Roster& roster) {
    return refusal_of([&] { return Plan(roster); });
}

TEST(FtcPlan, KeepsWhatEveryCopyHas) {
    Roster roster = running({4, 2});
    roster.ring[2] = spare(9, {4, 2});
    const Plan plan(roster);
    EXPECT_EQ(plan.limit[0], 9U);  // It lost its tail.
    for (const unsigned group : {1, 2, 3}) EXPECT_EQ(plan.limit[group], 8U);
    EXPECT_FALSE(plan.keeps(9));

    const auto at = [&](unsigned position) { return roster.ring[position].control; };
    EXPECT_EQ(plan.sources(2, 2), (std::vector{at(3), at(0)}));
    EXPECT_EQ(plan.sources(2, 0), (std::vector{at(1), at(0)}));
}

TEST(FtcPlan, RefusesARingOfTheWrongSizeWithTheRemedy) {
    EXPECT_EQ(refusal({}), "a chain needs at least one node");
    Roster roster = running({2, 2});
    roster.ring.push_back(spare(9, {2, 2}));
    EXPECT_TRUE(refusal(roster).ends_with("3 nodes, not 4: leave the others as spares"));
    roster.ring.resize(2);
    EXPECT_TRUE(refusal(roster).ends_with("add nodes that only replicate, or lower FAILURES"));
    roster.ring.resize(1);
    EXPECT_TRUE(refusal(roster).ends_with("each middlebox needs a node"));
}

TEST(FtcPlan, RefusesAShapeOutOfRange) {
    for (const Shape shape : {Shape{0, 1}, Shape{9, 1}, Shape{2, 5}}) {
        Roster roster{.ring = {}, .donors = {}, .accepts_loss = true};
        while (roster.ring.size() < shape.nodes())
            roster.ring.push_back(spare(roster.ring.size(), shape));
        EXPECT_EQ(refusal(roster), "MIDDLEBOXES must be from 1 to 8, and FAILURES at most 4");
    }
}

TEST(FtcPlan, RefusesNodesThatDoNotFit) {
    const auto with = [](auto change) {
        Roster roster = running({3, 1});
        change(roster.ring);
        return refusal(roster);
    };
    EXPECT_EQ(with([](auto&) {}), "");
    EXPECT_EQ(with([](auto& ring) { ring[1].shape.mtu = 9000; }),
              "10.0.0.2:7500 and 10.0.0.1:7500 differ in MIDDLEBOXES, FAILURES or MTU");
    EXPECT_EQ(with([](auto& ring) { ring[2] = ring[0]; }), "10.0.0.1:7500 is listed twice");
    EXPECT_EQ(with([](auto& ring) { ring[2].mac = ring[0].mac; }),
              "10.0.0.3:7500 has another node's Ethernet address: set ETHER");
    EXPECT_EQ(with([](auto& ring) { ring[1].middleboxes = 0b101; }),
              "10.0.0.2:7500 has no FTCRegion for position 1");
    EXPECT_TRUE(with([](auto& ring) { std::swap(ring[0], ring[1]); }).ends_with("where it was"));
}

TEST(FtcPlan, StartsAGroupEmptyOnlyWithConsent) {
    const Shape shape{3, 1};
    Roster roster = running(shape);
    roster.ring[1] = spare(8, shape);
    roster.ring[2] = spare(9, shape);
    EXPECT_EQ(refusal(roster), "none of these nodes has the state of middlebox 1");
    roster.ring[0] = spare(7, shape);
    EXPECT_EQ(refusal(roster), "none of these nodes has been part of a chain");
    roster.accepts_loss = true;
    EXPECT_EQ(Plan(roster).lost, (std::vector<unsigned>{0, 1, 2}));
}

TEST(FtcPlan, DoesNotTrustTheStateOfANodeThatWasLeftOut) {
    Roster roster = running({3, 1});
    roster.ring[0].configured = roster.ring[0].numbering = 2;
    roster.ring[0].keepers = {1, 3};
    roster.ring[2] = spare(9, {3, 1});
    EXPECT_EQ(refusal(roster), "none of these nodes has the state of middlebox 1");
}

// A chain of one that has run, fenced with its replacement for epoch 2.
struct FtcHandover : testing::Test {
    FtcHandover() {
        donor.configure(1, {{donor.fence(1)}, {}, true});
        donor.resume(1, {});
        roster = {{heir.fence(2)}, {donor.fence(2)}};
    }

    std::vector<uint8_t> partition(size_t index) {
        Writer out;
        EXPECT_TRUE(donor.save_partition(2, 0, index, out));
        return {out.bytes().begin(), out.bytes().end()};
    }

    Node donor{config_of(1, {1, 0})};
    Node heir{config_of(2, {1, 0})};
    Roster roster;
};

TEST_F(FtcHandover, RefusesStepsOutOfOrder) {
    Writer out;
    EXPECT_EQ(refusal_of([&] { heir.fence(2); }), "it has seen epoch 2 already");
    EXPECT_EQ(refusal_of([&] { heir.configure(1, roster); }), "it is at epoch 2, not 1");
    EXPECT_EQ(refusal_of([&] { heir.resume(2, {}); }), "it is fenced, not ready");
    EXPECT_FALSE(donor.save_partition(2, 0, 0, out));
    Roster stale = roster;
    stale.donors[0].fenced_for = 1;
    EXPECT_EQ(refusal_of([&] { heir.configure(2, stale); }),
              "a report is not from this epoch's fence");
    EXPECT_EQ(refusal_of([&] {
                  heir.configure(2, {roster.donors, {}});
              }),
              "its own report is missing");

    EXPECT_EQ(heir.configure(2, roster).size(), 1U);
    EXPECT_TRUE(donor.configure(2, roster).empty());
    EXPECT_EQ(refusal_of([&] { heir.resume(2, {}); }), "it is fetching, not ready");
    EXPECT_EQ(refusal_of([&] { donor.resume(2, {}); }), "it is a donor, and has no position");
    EXPECT_EQ(refusal_of([&] { donor.save_partition(2, 200, 0, out); }), "it has no such state");
    EXPECT_EQ(refusal_of([&] { donor.save_partition(2, 0, 256, out); }), "it has no such state");
}

TEST_F(FtcHandover, ADamagedDownloadCannotBeInstalled) {
    donor.configure(2, roster);
    heir.configure(2, roster);
    Node::Download download = heir.start_download();
    EXPECT_THROW(download.add(partition(1)), DecodeError);
    for (size_t index = 0; index < 255; ++index) download.add(partition(index));
    const std::vector<uint8_t> last = partition(255);
    for (size_t size = 0; size < last.size(); ++size) {
        EXPECT_THROW(download.add(Bytes(last).first(size)), DecodeError);
    }
    EXPECT_THROW(heir.install(2, 0, std::move(download)), Refusal);
}

}  // namespace
}  // namespace pawl::ftc
