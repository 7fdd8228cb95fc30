#include <map>
#include <set>
#include <thread>

#include "elements/common/make_way.hh"
#include "lib/nat/port_finder.hh"
#include "tests/unit/nat_fixture.hh"

namespace pawl::nat::test {
namespace {

constexpr Socket a{alice, 5000}, s{server, 53}, public_a{shared, 5000};

Socket host(uint32_t number) {
    return {0x0a000000 + number, 5000};
}

Settings without_boundary(const Settings& settings) {
    return {.rules = settings.rules, .timeouts = settings.timeouts};
}

// Sends the segments, those with an even index from the inside, and returns the idle time that the
// connection then survives.
Duration lifetime_after(const std::vector<uint8_t>& segments) {
    Box box(nat_settings());
    for (size_t index = 0; index < segments.size(); ++index) {
        const Packet packet =
            index % 2 == 0 ? tcp(a, s, segments[index]) : tcp(s, public_a, segments[index]);
        EXPECT_NE(box.send(index % 2, packet).output, dropped);
    }
    const Time start = box.now;
    // An error shows whether the session is there, and must not renew it.
    const Packet probe = error(3, server, shared, tcp(public_a, s, ack));
    while (box.now < start + 24h && box.send(outside, probe).output == inwards) box.now += 1s;
    EXPECT_EQ(box.send(inside, tcp(a, s, ack)).output, dropped);
    EXPECT_EQ(box.store.records(), 0U);
    return box.now - start;
}

TEST(NatTimeouts, FollowTheStateOfTcp) {
    const std::vector<std::pair<std::vector<uint8_t>, Duration>> cases = {
        {{syn}, 240s},
        {{syn, syn | ack}, 240s},
        {{syn, syn | ack, ack}, 7440s},
        {{syn, syn, syn | ack, syn | ack}, 7440s},
        {{syn, syn | ack, fin | ack}, 7440s},
        {{syn, syn | ack, fin | ack, fin | ack, ack}, 240s},
        {{syn, syn | ack, ack, rst}, 240s},
        {{syn, syn | ack, ack, rst, ack}, 7440s},
        {{syn, syn | ack, fin | ack, fin | ack, syn, syn | ack, ack}, 7440s},
    };
    for (const auto& [segments, timeout] : cases) {
        const Duration lifetime = lifetime_after(segments);
        EXPECT_GE(lifetime, timeout) << testing::PrintToString(segments);
        EXPECT_LE(lifetime, timeout + timeout / 8) << testing::PrintToString(segments);
    }
}

TEST(NatTimeouts, GiveAStreamItsOwn) {
    Settings settings = nat_settings();
    settings.timeouts.stream = 3000;
    Box box(settings);
    for (int count = 0; count < 3; ++count) box.send(inside, udp(a, {server, 1}));
    for (int count = 0; count < 2; ++count) box.send(inside, udp(a, s));
    box.send(outside, udp(s, public_a));
    box.now += 400s;
    box.sweep();
    EXPECT_EQ(list_mappings(box.rewriter->sessions(), box.store),
              "udp 10.0.0.2:5000 198.51.100.1:53 => 192.0.2.1:5000 198.51.100.1:53\n");
}

TEST(NatState, ABusyFlowHardlyWrites) {
    Box box(nat_settings());
    box.send(inside, tcp(a, s, syn));
    box.send(outside, tcp(s, public_a, syn | ack));
    box.send(inside, tcp(a, s, ack));
    const uint64_t before = box.writes();
    for (int second = 0; second < 9300; ++second, box.now += 1s) {
        ASSERT_EQ(box.send(outside, tcp(s, public_a, ack)).output, inwards);
    }
    EXPECT_LE(box.writes() - before, 2 * 10U);
    EXPECT_EQ(box.send(inside, tcp(a, s, ack)).output, outwards);
}

TEST(NatState, AMappingLastsAsLongAsItsLastSession) {
    Box box(nat_settings({5000, 5000}));
    ASSERT_EQ(box.port_for(a), 5000);
    box.now += 200s;
    ASSERT_EQ(box.port_for(a, {stranger, 1}), 5000);
    ASSERT_EQ(box.send(inside, udp(a, public_a)).output, inwards);
    box.now += 200s;
    box.sweep();
    EXPECT_EQ(box.sessions(), 2U);
    EXPECT_EQ(box.port_for({bob, 5000}), 0);
    box.now += 200s;
    box.sweep();
    EXPECT_EQ(box.store.records(), 0U);
    EXPECT_EQ(box.port_for({bob, 5000}), 5000);
}

TEST(NatState, AFullTableRefusesNewFlowsAndKeepsTheOld) {
    for (Settings settings : {nat_settings(), without_boundary(nat_settings())}) {
        settings.capacity = 10;
        Box box(settings);
        for (uint32_t number = 1; number <= 10; ++number) ASSERT_NE(box.port_for(host(number)), 0);
        const uint64_t writes = box.writes();
        EXPECT_EQ(box.port_for(host(11)), 0);
        EXPECT_EQ(box.port_for(host(1), {stranger, 1}), 0);
        EXPECT_EQ(box.port_for(host(1)), 5000);
        EXPECT_EQ(box.rewriter->drops().table_full, 2U);
        EXPECT_EQ(box.writes(), writes);

        state::LocalUpkeep upkeep(box.store, box.transaction, box.now);
        EXPECT_TRUE(box.rewriter->clear(upkeep));
        EXPECT_EQ(box.store.records(), 0U);
    }
}

TEST(NatPorts, GivesEveryPortOnceAndAgainAfterItsRelease) {
    using Order = PortRange::Order;
    for (const Order order : {Order::same_first, Order::random, Order::sequential}) {
        const Settings nat = nat_settings({4100, 5099, order});
        for (const Settings& settings : {nat, without_boundary(nat)}) {
            Box box(settings);
            std::set<uint16_t> ports;
            for (uint32_t number = 1; number <= 1000; ++number) {
                ports.insert(box.port_for(host(number)));
            }
            EXPECT_EQ(ports.size(), 1000U);
            EXPECT_EQ(*ports.begin(), 4100);
            EXPECT_EQ(*ports.rbegin(), 5099);
            EXPECT_EQ(box.port_for(host(1001)), 0);
            EXPECT_EQ(box.rewriter->drops().no_port, 1U);

            const uint16_t freed = box.port_for(host(500));
            box.now += 200s;
            for (uint32_t number = 1; number <= 1000; ++number) {
                if (number != 500) box.port_for(host(number));
            }
            box.now += 200s;
            box.sweep();
            EXPECT_EQ(box.port_for(host(1001)), freed);
        }
    }
}

TEST(NatPorts, ScattersFlowsThatArriveAtOneInstant) {
    Box box(nat_settings({1024, 65535, PortRange::Order::random}));
    std::set<int> thousands;
    for (uint32_t number = 1; number <= 100; ++number) {
        thousands.insert(box.port_for(host(number)) / 1000);
    }
    EXPECT_GT(thousands.size(), 30U);
}

TEST(NatPorts, NeverGivesAForwardedOne) {
    Settings settings = nat_settings({5000, 5001});
    settings.boundary = Boundary{.forwards = {{{public_a, IpView::udp}, {bob, 53}}}};
    Box box(settings);
    EXPECT_EQ(box.port_for(a), 5001);
    EXPECT_EQ(box.port_for(host(9)), 0);
}

TEST(NatPorts, KeepsAHostOnOneAddressOfAPool) {
    Box box(nat_settings({1024, 65535}, 4));
    std::map<uint32_t, int> hosts_by_address;
    for (uint32_t number = 1; number <= 8; ++number) {
        const auto address_for = [&](uint16_t port) {
            return load<uint32_t>(box.send(inside, udp({host(number).address, port}, s)).packet,
                                  12);
        };
        EXPECT_EQ(address_for(1), address_for(2));
        ++hosts_by_address[address_for(3)];
    }
    const std::map<uint32_t, int> even = {
        {shared, 2}, {shared + 1, 2}, {shared + 2, 2}, {shared + 3, 2}};
    EXPECT_EQ(hosts_by_address, even);
}

TEST(NatPorts, AnExhaustedRangeIsSearchedOnlyOnce) {
    const Settings settings = nat_settings();
    const PortFinder finder("ports", settings);
    Box box(settings);
    const auto probes = [&] {
        size_t count = 0;
        box.transaction.run(box.store, box.now, nullptr, [&] {
            const auto is_taken = [&](uint16_t) { return ++count > 0; };
            EXPECT_FALSE(
                finder.find(box.transaction, settings.rules[0].pattern, {a, s}, alice, is_taken));
        });
        return count;
    };
    EXPECT_GE(probes(), 64512U);
    EXPECT_EQ(probes(), 1U);  // For the flow's own port.
}

// Every thread sends every flow, in its own order, and there are more flows than ports.
TEST(ThreadedNat, RaceForPortsAndNeverShareOne) {
    constexpr uint32_t flows = 3001, ports = 2000;
    const Settings nat = nat_settings({4000, 4000 + ports - 1});
    for (const Settings& settings : {nat, without_boundary(nat)}) {
        Box box(settings);
        std::array<state::Transaction, 4> transactions = {
            state::Transaction(1), state::Transaction(2), state::Transaction(3),
            state::Transaction(4)};
        std::array<std::map<uint32_t, uint16_t>, 4> seen;
        std::vector<std::thread> threads;
        for (uint32_t index = 0; index < transactions.size(); ++index) {
            threads.emplace_back([&, index] {
                for (uint32_t step = 0; step < flows; ++step) {
                    const uint32_t number = 1 + step * (index + 1) % flows;
                    const Result out = box.send(transactions[index], inside, udp(host(number), s));
                    if (out.output != dropped) seen[index][number] = load<uint16_t>(out.packet, 20);
                }
            });
        }
        for (std::thread& thread : threads) thread.join();

        for (const auto& other : seen) EXPECT_EQ(other, seen[0]);
        ASSERT_EQ(seen[0].size(), ports);
        for (const auto& [number, port] : seen[0]) {
            ASSERT_EQ(box.send(outside, udp(s, {shared, port})).packet, udp(s, host(number)));
        }
        box.now += 1h;
        box.sweep();
        EXPECT_EQ(box.store.records(), 0U);
    }
}

// The worst case is a mapping for every session. Tables grow by half, so between 600,000 flows and
// a million they pass through every load factor.
TEST(NatMemory, AMillionFlowsTakeAtMost200BytesEach) {
    Box box(nat_settings({1024, 65535}, 64));
    Packet packet = udp(a, s);
    double worst = 0;
    for (uint32_t flows = 1; flows <= 1'000'000; ++flows) {
        store<uint32_t>(packet, 12, host(flows).address);
        ASSERT_EQ(box.send(inside, packet).output, outwards);
        if (flows >= 600'000 && flows % 5000 == 0) {
            worst = std::max(worst, static_cast<double>(box.store.memory()) / flows);
        }
    }
    EXPECT_EQ(box.sessions(), 1'000'000U);
    EXPECT_LE(worst, 200);
    std::cout << "bytes for each flow: " << box.store.memory() / 1'000'000 << ", at worst " << worst
              << "\n";
}

}  // namespace
}  // namespace pawl::nat::test
