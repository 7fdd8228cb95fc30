#include "lib/middlebox/fragments.hh"

#include <random>

#include "tests/unit/transit_fixture.hh"

namespace pawl::transit {
namespace {

using Packets = std::vector<Packet>;

// The verdict is the destination port, and port 666 is denied.
class FragmentsTest : public TransitTest {
  protected:
    FragmentsTest() { ledger.configure("fragments"); }

    Packet datagram(size_t size, uint16_t port = 53) const {
        return udp({host(1, 1), 1000}, {host(2, 1), port}, size - 8);
    }
    Packets handle(const Packet& packet, uint8_t side = 0) {
        Packets passed;
        const IpView ip = view(packet);
        const auto judge = [&] {
            return ip.destination_port() == 666 ? std::nullopt
                                                : std::optional(ip.destination_port());
        };
        const auto release = [&](uint16_t, size_t size, auto fill) {
            fill(passed.emplace_back(size));
        };
        verdict = ledger.handle(transaction, ip, side, judge, release);
        if (verdict) passed.insert(passed.begin(), packet);
        return passed;
    }
    Packets send(const Packet& packet, uint8_t side = 0) {
        Packets passed;
        commit([&] { passed = handle(packet, side); });
        return passed;
    }
    Packets send_all(const Packets& packets) {
        Packets passed;
        for (const Packet& packet : packets) {
            std::ranges::copy(send(packet), std::back_inserter(passed));
        }
        return passed;
    }

    middlebox::Fragments<uint16_t> ledger;
    std::optional<uint16_t> verdict;
};

INSTANTIATE_TEST_SUITE_P(Ip, FragmentsTest, testing::Values(4, 6));

TEST_P(FragmentsTest, PassesEveryOrderAndThenForgets) {
    Packets order = fragments(datagram(5000), 1400);
    std::ranges::sort(order);
    const Packets sorted = order;
    do {
        Packets passed = send_all(order);
        EXPECT_EQ(verdict, 53);
        EXPECT_EQ(view(passed.at(0)).fragment_offset, 0);
        std::ranges::sort(passed);
        EXPECT_EQ(passed, sorted);
        EXPECT_EQ(store.records(), 0U);
    } while (std::next_permutation(order.begin(), order.end()));
}

TEST_P(FragmentsTest, HoldsTheLargestDatagramBackwards) {
    Packets order = fragments(datagram(65500), 552);
    std::ranges::reverse(order);
    EXPECT_EQ(send_all(order).size(), order.size());
    EXPECT_EQ(ledger.counters().held, order.size() - 1);
    EXPECT_EQ(store.records(), 0U);
}

TEST_P(FragmentsTest, DeniesAllOfADeniedDatagram) {
    const Packets parts = fragments(datagram(3000, 666), 1000);
    EXPECT_EQ(send_all({parts[2], parts[0], parts[1]}), Packets());
    EXPECT_EQ(store.records(), 0U);
}

TEST_P(FragmentsTest, ADuplicateDoesNotStandInForAGap) {
    const Packets parts = fragments(datagram(4000), 1000);
    send_all({parts[0], parts[1], parts[1], parts[3]});
    EXPECT_EQ(send(parts[2]), Packets{parts[2]});
}

TEST_P(FragmentsTest, KeepsSidesAndDatagramsApart) {
    const Packet whole = datagram(2000);
    send(fragment(whole, 0, 1000, 1));
    EXPECT_EQ(send(fragment(whole, 1000, 2000, 2)), Packets());
    EXPECT_EQ(send(fragment(whole, 1000, 2000, 1), 1), Packets());
}

TEST_P(FragmentsTest, JudgesASecondFirstFragmentAfresh) {
    send(fragment(datagram(2000), 0, 1000));
    EXPECT_EQ(send_all(fragments(datagram(2000, 666), 1000)), Packets());
}

TEST_P(FragmentsTest, RefusesTinyAndImpossibleFragments) {
    const Packet segment = tcp({host(1, 1), 1000}, {host(2, 1), 80}, syn, 100);
    Packet beyond_the_end = fragment(segment, 24, 120);
    pawl::store<uint16_t>(beyond_the_end, GetParam() == 4 ? 6 : 42,
                          GetParam() == 4 ? 0x1fff : 0xfff8);
    EXPECT_EQ(send_all({fragment(segment, 0, 16), fragment(segment, 0, 30),
                        fragment(segment, 24, 24), beyond_the_end}),
              Packets());
    EXPECT_EQ(ledger.counters().invalid, 4U);
    EXPECT_EQ(store.records(), 0U);
}

TEST_P(FragmentsTest, AnOverlapWithTheFirstEndsTheDatagram) {
    const Packet segment = tcp({host(1, 1), 1000}, {host(2, 1), 80}, ack, 100);
    const Packet first = fragment(segment, 0, 24);
    const Packet over_the_flags = fragment(segment, 8, 48);
    const Packet rest = fragment(segment, 48, 120);
    EXPECT_EQ(send_all({first, over_the_flags, rest}), Packets{first});
    now += 20s;
    EXPECT_EQ(send_all({over_the_flags, first, rest}), Packets());
    EXPECT_EQ(ledger.counters().invalid, 2U);
}

TEST_P(FragmentsTest, MeasuresTheFirstFromItsFragmentHeader) {
    const Packet whole = GetParam() == 4 ? datagram(200) : with_extension(datagram(200), 60);
    const Packets parts = fragments(whole, 104);
    EXPECT_EQ(send_all(parts), parts);
    EXPECT_EQ(store.records(), 0U);
}

TEST_P(FragmentsTest, WhatWaitsInVainExpires) {
    const Packets parts = fragments(datagram(3000), 1000);
    send_all({parts[1], parts[2]});
    now += 10s;
    sweep(ledger);
    EXPECT_EQ(ledger.datagrams(store), 1U);
    now += 2s;
    sweep(ledger);
    EXPECT_EQ(store.records(), 0U);
    EXPECT_EQ(ledger.counters().expired, 2U);
}

TEST_P(FragmentsTest, OrphansAndDeniedDatagramsLeaveRoomForOthers) {
    ledger.configure("small", {.datagrams = 16, .held_bytes = 2048});
    for (uint16_t id = 100; id < 120; ++id) send(fragment(datagram(200), 104, 200, id));
    EXPECT_EQ(ledger.counters().overflows, 16U);
    for (uint16_t id = 200; id < 220; ++id) send(fragment(datagram(200, 666), 0, 104, id));
    EXPECT_EQ(send_all(fragments(datagram(200), 104)).size(), 2U);

    for (uint16_t id = 300; id < 320; ++id) send(fragment(datagram(200), 0, 104, id));
    EXPECT_EQ(ledger.datagrams(store), 16U);
    EXPECT_EQ(ledger.counters().overflows, 28U);
}

TEST_P(FragmentsTest, AnAbortedReleaseLosesNothing) {
    const Packets parts = fragments(datagram(2000), 1000);
    send(parts[1]);
    const auto abort_late = [&] {
        EXPECT_EQ(handle(parts[0]), parts);
        throw std::bad_alloc();
    };
    EXPECT_EQ(run(abort_late), state::Outcome::failed);
    EXPECT_EQ(send(parts[0]), parts);
}

TEST_P(FragmentsTest, RandomPiecesNeverPrecedeAFirstAndLeaveNothingBehind) {
    std::mt19937 random(1);
    const Packet whole = datagram(4000);
    std::array<bool, 64> first_passed{};
    for (int round = 0; round < 5000; ++round) {
        const size_t begin = random() % 8 * 496;
        const auto id = static_cast<uint16_t>(random() % first_passed.size());
        for (const Packet& out :
             send(fragment(whole, begin, begin + 496 * (1 + random() % 2), id))) {
            const IpView ip = view(out);
            first_passed[id] |= ip.fragment_offset == 0;
            ASSERT_TRUE(first_passed[id]);
            ASSERT_EQ(out, fragment(whole, ip.fragment_offset,
                                    ip.fragment_offset + ip.fragment_size(), id));
        }
        now += 30ms;
    }
    now += 20s;
    sweep(ledger);
    EXPECT_EQ(store.records(), 0U);
}

}  // namespace
}  // namespace pawl::transit
