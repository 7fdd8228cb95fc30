#include "lib/balancer/balancer.hh"

#include <map>
#include <random>

#include "lib/base/consistent_hash.hh"
#include "tests/unit/allocations.hh"
#include "tests/unit/transit_fixture.hh"

namespace pawl::transit {
namespace {

using balancer::Balancer;
using Change = Balancer::Change;

class BalancerTest : public TransitTest {
  protected:
    BalancerTest() { start(); }

    void start() { box = std::make_unique<Balancer>("balancer", settings); }
    // Empty if it is dropped.
    Packet send(Side from, Packet packet) {
        if (!box->may_concern(from, view(packet))) return packet;
        commit([&] { translation = box->translate(transaction, from, view(packet)); }, &written);
        if (!translation) return {};
        translation->apply(packet);
        return packet;
    }
    Packet out(const Packet& packet) { return send(Side::inside, packet); }
    Packet back(const Packet& packet) { return send(Side::outside, packet); }
    Endpoint backend_of(uint16_t port, uint8_t flags = syn) {
        const Packet sent = out(tcp({client.address, port}, service, flags));
        return sent.empty() ? Endpoint()
                            : Endpoint{view(sent).destination, view(sent).destination_port()};
    }
    void change(Change how, const std::vector<Endpoint>& backends) {
        state::LocalUpkeep access = upkeep();
        EXPECT_TRUE(box->change(access, how, backends));
    }

    const Endpoint client{host(1, 1), 1000};
    const Endpoint service{host(1, 100), 80};
    const Endpoint first{host(2, 1), 8080};
    const Endpoint second{host(2, 2), 8081};
    balancer::Settings settings{.service = service, .backends = {first}};
    std::unique_ptr<Balancer> box;
    std::optional<balancer::Translation> translation;
};

INSTANTIATE_TEST_SUITE_P(Ip, BalancerTest, testing::Values(4, 6));

TEST_P(BalancerTest, TranslatesBothWays) {
    EXPECT_EQ(out(tcp(client, service, syn)), tcp(client, first, syn));
    EXPECT_EQ(back(tcp(first, client, syn | ack, 33)), tcp(service, client, syn | ack, 33));
    // Among these are the checksums that come out as zero.
    for (uint32_t port = 1; port <= UINT16_MAX; ++port) {
        const Endpoint from{client.address, static_cast<uint16_t>(port)};
        ASSERT_EQ(out(udp(from, service, 5)), udp(from, first, 5));
        ASSERT_EQ(back(udp(first, from)), udp(service, from));
    }
}

TEST_P(BalancerTest, LeavesOtherTrafficAlone) {
    settings.udp = false;
    start();
    for (const Packet& packet :
         {udp(client, service), tcp(client, {service.address, 81}, syn), tcp(client, second, syn),
          ping(client.address, service.address, 1)}) {
        EXPECT_EQ(out(packet), packet);
    }
    EXPECT_EQ(back(tcp(second, client, ack)), tcp(second, client, ack));
    EXPECT_EQ(store.records(), 0U);
}

TEST_P(BalancerTest, TranslatesErrorsAndWhatTheyQuote) {
    const IpAddress router = host(3, 1);
    out(tcp(client, service, syn));
    for (const size_t quoted : {8, 20, 51}) {
        EXPECT_EQ(out(error(router, tcp(service, client, ack, 99), quoted)),
                  error(router, tcp(first, client, ack, 99), quoted));
        EXPECT_EQ(back(error(router, tcp(client, first, ack, 99), quoted)),
                  error(service.address, tcp(client, service, ack, 99), quoted));
    }
}

TEST_P(BalancerTest, TranslatesFragments) {
    const std::vector<Packet> parts = fragments(udp(client, service, 2000), 1200);
    const std::vector<Packet> wanted = fragments(udp(client, first, 2000), 1200);
    EXPECT_EQ(out(parts[0]), wanted[0]);
    Packet later = parts[1];
    translation.value().apply(later);
    EXPECT_EQ(later, wanted[1]);
}

TEST_P(BalancerTest, ALatePacketDoesNotShowItsBackend) {
    out(udp(client, service));
    now += 340s;
    EXPECT_EQ(back(udp(first, client)), Packet());
    EXPECT_EQ(back(error(first.address, udp(client, first))), Packet());
    EXPECT_EQ(out(error(client.address, udp(service, client))), Packet());
    EXPECT_EQ(box->counters().strays, 3U);
    sweep(*box);
    EXPECT_EQ(box->flows(store), 0U);

    settings.direct = true;
    start();
    EXPECT_EQ(back(udp(first, client)), udp(first, client));
}

TEST_P(BalancerTest, NoChangeButEvictionMovesAFlow) {
    for (uint16_t port = 1; port <= 100; ++port) backend_of(port);
    const auto all_go_to = [&](const Endpoint& backend, uint16_t from, uint8_t flags) {
        for (uint16_t port = from; port < from + 100; ++port) {
            if (backend_of(port, flags) != backend) return false;
        }
        return true;
    };
    change(Change::add, {second});
    EXPECT_TRUE(all_go_to(first, 1, ack));
    change(Change::drain, {first});
    EXPECT_TRUE(all_go_to(first, 1, ack));
    EXPECT_TRUE(all_go_to(second, 101, syn));
    EXPECT_EQ(box->report_backends(store),
              first.to_string() + " draining 100\n" + second.to_string() + " active 100\n");
    change(Change::remove, {first});
    EXPECT_TRUE(all_go_to(first, 1, ack));
    EXPECT_EQ(box->report_backends(store),
              second.to_string() + " active 100\n" + first.to_string() + " removed 100\n");
    change(Change::evict, {first});
    EXPECT_EQ(box->flows(store), 100U);
    EXPECT_TRUE(all_go_to(second, 1, ack));
}

TEST_P(BalancerTest, AReusedTupleIsANewFlow) {
    backend_of(1);
    change(Change::add, {second});
    change(Change::drain, {first});
    EXPECT_EQ(backend_of(1, syn), first);
    EXPECT_EQ(backend_of(1, rst), first);
    EXPECT_EQ(backend_of(1, ack), first);
    EXPECT_EQ(backend_of(1, rst), first);
    EXPECT_EQ(backend_of(1, syn), second);
}

TEST_P(BalancerTest, AReplacementInheritsTheChangedPool) {
    change(Change::remove, {first});
    start();
    EXPECT_EQ(backend_of(1), Endpoint());
    EXPECT_EQ(box->counters().no_backend, 1U);
    state::LocalUpkeep access = upkeep();
    EXPECT_TRUE(box->reset(access));
    EXPECT_EQ(backend_of(1), first);
}

TEST_P(BalancerTest, ABadChangeChangesNothing) {
    const Endpoint other_version = endpoint(GetParam() == 4 ? "[fd00::1]:80" : "10.0.0.1:80");
    EXPECT_THROW(change(Change::add, {second, other_version}), std::invalid_argument);
    EXPECT_THROW(change(Change::add, {service}), std::invalid_argument);
    EXPECT_THROW(change(Change::drain, {first, second}), std::invalid_argument);
    EXPECT_EQ(box->report_backends(store), first.to_string() + " active 0\n");

    std::vector<Endpoint> many;
    for (uint16_t port = 1; port < 256; ++port) many.push_back({second.address, port});
    change(Change::add, many);
    EXPECT_THROW(change(Change::add, {second}), std::invalid_argument);
    EXPECT_EQ(std::ranges::count(box->report_backends(store), '\n'), 256);
    change(Change::remove, many);
    EXPECT_EQ(store.records(), 1U);
}

TEST_P(BalancerTest, SpreadsFlowsUnlessAClientHasAffinity) {
    settings.backends = {first, second};
    for (const bool affinity : {false, true}) {
        settings.affinity = affinity;
        start();
        int to_first = 0;
        for (uint16_t port = 1; port <= 1000; ++port) {
            to_first += backend_of(port + (affinity ? 1000 : 0)) == first ? 1 : 0;
        }
        EXPECT_NEAR(std::abs(to_first - 500), affinity ? 500 : 0, affinity ? 0 : 60);
    }
}

TEST_P(BalancerTest, AFullTableKeepsItsFlows) {
    settings.capacity = 2;
    start();
    for (const uint16_t port : {1, 2, 3, 1}) {
        EXPECT_EQ(backend_of(port), port == 3 ? Endpoint() : first);
    }
    EXPECT_EQ(box->counters().overflows, 1U);
}

TEST_P(BalancerTest, ABusyFlowNeitherWritesNorAllocates) {
    out(udp(client, service));
    back(udp(first, client));
    const Packet model = udp(client, service);
    Packet packet = model;
    const uint64_t logs = written.logs;
    const uint64_t allocated = allocations();
    for (int round = 0; round < 30; ++round, now += 1s) {
        packet = model;
        commit(
            [&] { box->translate(transaction, Side::inside, view(packet)).value().apply(packet); },
            &written);
    }
    EXPECT_EQ(allocations(), allocated);
    EXPECT_EQ(written.logs, logs);
}

// The sanitizers judge this one too.
TEST_P(BalancerTest, DamagedPacketsAbortNothing) {
    std::mt19937 random(1);
    const std::vector<Packet> models = {tcp(client, service, ack), tcp(first, client, ack),
                                        error(client.address, tcp(service, client, ack), 20),
                                        error(first.address, tcp(client, first, ack))};
    for (int round = 0; round < 40000; ++round) {
        Packet packet = models[round % models.size()];
        for (int edit = 0; edit < 2; ++edit) packet[random() % packet.size()] = random() % 80;
        const std::optional<IpView> damaged = IpView::parse(packet);
        if (!damaged || !damaged->has_transport_header()) continue;
        send(round % 2 == 0 ? Side::inside : Side::outside,
             Packet(damaged->packet.begin(), damaged->packet.end()));
    }
    EXPECT_GT(box->counters().malformed, 0U);
}

TEST(ConsistentHash, SharesEquallyAndMovesOnlyWhatItMust) {
    const auto pick = [](uint32_t key, std::initializer_list<uint32_t> members) {
        ConsistentHash<uint32_t> hash(state::bytes_of(key));
        for (const uint32_t member : members) hash.offer(member, state::bytes_of(member));
        return hash.pick();
    };
    EXPECT_EQ(pick(1, {}), std::nullopt);
    std::map<uint32_t, int> shares;
    for (uint32_t key = 0; key < 50000; ++key) {
        const uint32_t member = pick(key, {1, 2, 3, 4, 5}).value();
        ++shares[member];
        if (member == 3) continue;
        ASSERT_EQ(pick(key, {5, 4, 2, 1}), member);
    }
    for (uint32_t member = 1; member <= 5; ++member) EXPECT_NEAR(shares[member], 10000, 400);
}

}  // namespace
}  // namespace pawl::transit
