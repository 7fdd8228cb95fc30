#include "lib/firewall/firewall.hh"

#include <random>

#include "tests/unit/allocations.hh"
#include "tests/unit/transit_fixture.hh"

namespace pawl::transit {
namespace {

class FirewallTest : public TransitTest {
  protected:
    FirewallTest() { start({"allow src net " + net(1), "deny all"}); }

    void start(const std::vector<std::string>& rules, const firewall::Settings& settings = {}) {
        wall = std::make_unique<firewall::Firewall>(
            "flows", firewall::Rules(rules, filter::DualStackNames<filter::Names>()), settings);
    }
    bool passes(Side from, const Packet& packet, Bytes link = {}) {
        bool passed = false;
        commit([&] { passed = wall->admits(transaction, from, link, view(packet)); }, &written);
        return passed;
    }
    bool out(const Packet& packet) { return passes(Side::inside, packet); }
    bool in(const Packet& packet) { return passes(Side::outside, packet); }
    bool frame_passes(const Packet& frame) {
        bool passed = false;
        commit([&] { passed = wall->admits_other(transaction, frame, false); });
        return passed;
    }
    void connect() {
        EXPECT_TRUE(out(tcp(client, server, syn)));
        EXPECT_TRUE(in(tcp(server, client, syn | ack)));
        EXPECT_TRUE(out(tcp(client, server, ack)));
    }
    size_t flows() { return wall->flows().size(store); }

    std::unique_ptr<firewall::Firewall> wall;
    const Endpoint client{host(1, 1), 1000};
    const Endpoint server{host(2, 1), 80};
    const Endpoint stranger{host(3, 1), 1000};
};

INSTANTIATE_TEST_SUITE_P(Ip, FirewallTest, testing::Values(4, 6));

TEST_P(FirewallTest, LetsInOnlyWhatWasAskedFor) {
    EXPECT_FALSE(in(tcp(server, client, ack)));
    EXPECT_FALSE(in(udp(server, client)));
    EXPECT_FALSE(out(tcp(stranger, server, syn)));
    EXPECT_FALSE(in(tcp({host(1, 9), 80}, client, syn))) << "forged to look like the inside";
    EXPECT_EQ(flows(), 0U);
    connect();
    EXPECT_TRUE(in(tcp(server, client, ack, 1000)));
    EXPECT_FALSE(in(tcp(client, server, ack))) << "the flow's own ports, from the wrong side";
    EXPECT_FALSE(in(tcp({server.address, 81}, client, ack)));
    EXPECT_FALSE(in(udp(server, client)));
    EXPECT_EQ(wall->drops().denied, 7U);
    EXPECT_EQ(wall->rules().report(), "1 allow src net " + net(1) + "\n1 deny all\n");
    EXPECT_EQ(wall->flows().report(store),
              "tcp " + client.to_string() + " > " + server.to_string() + " established\n");
}

TEST_P(FirewallTest, InboundRulesOpenFlowsFromOutside) {
    start({"deny all", "inbound allow tcp dst port 1000"});
    EXPECT_FALSE(out(tcp(client, server, syn | ack)));
    EXPECT_TRUE(in(tcp(server, client, syn)));
    EXPECT_TRUE(out(tcp(client, server, syn | ack)));
    EXPECT_FALSE(in(udp(server, client)));
}

TEST_P(FirewallTest, ABusyFlowNeitherWritesNorAllocates) {
    connect();
    const Packet data = tcp(server, client, ack, 100);
    const uint64_t logs = written.logs;
    const uint64_t allocated = allocations();
    for (int second = 0; second < 900; ++second, now += 1s) ASSERT_TRUE(in(data));
    EXPECT_EQ(allocations(), allocated);
    EXPECT_EQ(written.logs, logs);
}

TEST_P(FirewallTest, FlowsLastByPhase) {
    connect();
    EXPECT_TRUE(in(tcp(server, client, rst)));
    now += 240s;
    EXPECT_TRUE(in(tcp(server, client, ack))) << "the RST was a stray";
    EXPECT_TRUE(out(tcp(client, server, fin | ack)));
    now += 7440s;
    sweep(wall->flows());
    EXPECT_TRUE(in(tcp(server, client, fin | ack)));
    now += 270s;
    EXPECT_FALSE(in(tcp(server, client, fin | ack)));
    sweep(wall->flows());
    EXPECT_EQ(flows(), 0U);
}

TEST_P(FirewallTest, ASimultaneousOpenPassesButAFinishedFlowIsNoWayIn) {
    EXPECT_TRUE(out(tcp(client, server, syn)));
    EXPECT_TRUE(in(tcp(server, client, syn)));
    EXPECT_TRUE(out(tcp(client, server, rst)));
    EXPECT_FALSE(in(tcp(server, client, syn)));
    connect();
}

TEST_P(FirewallTest, APingLetsInOnlyItsReplies) {
    EXPECT_TRUE(out(ping(client.address, server.address, 5)));
    EXPECT_TRUE(in(pong(server.address, client.address, 5)));
    EXPECT_FALSE(in(pong(server.address, client.address, 6)));
    EXPECT_FALSE(in(ping(server.address, client.address, 5)));
    EXPECT_TRUE(out(pong(client.address, server.address, 9)));
    EXPECT_FALSE(in(ping(server.address, client.address, 9)));
    now += 68s;
    EXPECT_FALSE(in(pong(server.address, client.address, 5)));
}

TEST_P(FirewallTest, OtherProtocolsAreFlowsBetweenAddresses) {
    constexpr uint8_t gre = 47;
    EXPECT_FALSE(in(ip(server.address, client.address, gre, {})));
    EXPECT_TRUE(out(ip(client.address, server.address, gre, {1, 2, 3, 4})));
    EXPECT_TRUE(in(ip(server.address, client.address, gre, {})));
}

TEST_P(FirewallTest, ErrorsPassIfTheyAreAboutAFlowAndDoNotRenewIt) {
    const IpAddress router = host(3, 1);
    for (const Packet& sent :
         {tcp(client, server, syn), udp(client, server), ping(client.address, server.address, 1)}) {
        EXPECT_FALSE(in(error(router, sent)));
        EXPECT_TRUE(out(sent));
        now += 30s;
        const uint64_t logs = written.logs;
        EXPECT_TRUE(in(error(router, sent)));
        EXPECT_EQ(written.logs, logs);
        EXPECT_FALSE(in(error(router, sent, 4)));
        EXPECT_FALSE(in(icmp(router, host(1, 2), GetParam() == 4 ? 3 : 1, 0, sent)));
        EXPECT_FALSE(in(icmp(router, client.address, GetParam() == 4 ? 5 : 137, 0, sent)));
    }
    EXPECT_TRUE(out(error(router, udp(server, client))));
}

TEST_P(FirewallTest, FlowsOutliveAChangeOfRulesUntilTheyAreFlushed) {
    connect();
    EXPECT_TRUE(out(udp(client, server)));
    start({"deny udp", "allow tcp"}, {.capacity = 50});
    EXPECT_TRUE(in(udp(server, client)));
    EXPECT_FALSE(out(udp({client.address, 1001}, server)));

    state::LocalUpkeep access = upkeep();
    EXPECT_TRUE(wall->flows().flush(access));
    EXPECT_FALSE(in(udp(server, client)));
    EXPECT_TRUE(out(tcp(client, server, ack)));
    EXPECT_TRUE(in(tcp(server, client, ack)));
}

TEST_P(FirewallTest, MidstreamCanBeRefused) {
    start({"allow all"}, {.midstream = false});
    EXPECT_FALSE(out(tcp(client, server, ack)));
    connect();
}

TEST_P(FirewallTest, AFullTableKeepsItsFlowsAndShedsAFlood) {
    start({"allow all"}, {.capacity = 100});
    connect();
    for (uint16_t port = 1; port <= 120; ++port) {
        EXPECT_EQ(out(tcp({host(1, 2), port}, server, syn)), port < 100);
    }
    EXPECT_EQ(wall->drops().overflows, 21U);
    EXPECT_TRUE(in(tcp(server, client, ack)));
    now += 12s;
    sweep(wall->flows());
    EXPECT_EQ(flows(), 76U);
    EXPECT_TRUE(in(tcp(server, client, ack)));
}

TEST_P(FirewallTest, WithoutStateWhatLooksLikeAReplyPasses) {
    start({"allow src net " + net(1) + " and (dst port 80 or icmp echo or icmp6 echo)", "deny all"},
          {.stateful = false});
    EXPECT_TRUE(out(tcp(client, server, syn)));
    EXPECT_TRUE(in(tcp(server, client, syn | ack)));
    EXPECT_TRUE(in(udp(server, client)));
    EXPECT_TRUE(in(pong(server.address, client.address, 1)));
    EXPECT_TRUE(in(error(host(3, 1), tcp(client, server, ack))));
    EXPECT_FALSE(in(tcp(server, client, syn)));
    EXPECT_FALSE(in(tcp(server, client, syn | fin)));
    EXPECT_FALSE(in(tcp({server.address, 81}, client, ack)));
    EXPECT_FALSE(in(tcp(server, stranger, ack)));
    EXPECT_FALSE(in(ping(server.address, client.address, 1)));
    EXPECT_FALSE(in(error(host(3, 1), udp(stranger, server))));
    EXPECT_EQ(written.logs, 0U);

    start({"allow all", "inbound allow udp"}, {.stateful = false, .replies = false});
    EXPECT_FALSE(in(tcp(server, client, ack)));
    EXPECT_TRUE(in(udp(server, client)));
}

TEST_P(FirewallTest, NoRuleAllowsAMalformedPacket) {
    start({"allow all"});
    const size_t header_size = GetParam() == 4 ? 20 : 40;
    Packet long_header = tcp(client, server, syn);
    long_header[header_size + 12] = 0x60;
    Packet long_datagram = udp(client, server);
    long_datagram[header_size + 5] = 9;
    const std::vector<Packet> malformed = {
        long_header,
        long_datagram,
        ip(client.address, server.address, IpView::tcp, Packet(19)),
        ip(client.address, server.address, IpView::icmp, {}),
        ip(client.address, server.address, GetParam() == 4 ? IpView::icmp6 : IpView::icmp,
           Packet(8)),
        tcp(client, server, 0),
        tcp(client, server, syn | fin),
        tcp(client, server, syn | rst)};
    for (const Packet& packet : malformed) EXPECT_FALSE(out(packet));

    Packet other_version(14);
    pawl::store<uint16_t>(other_version, 12, GetParam() == 4 ? 0x86dd : 0x0800);
    EXPECT_FALSE(passes(Side::inside, udp(client, server), other_version));
    EXPECT_EQ(wall->drops().malformed, malformed.size() + 1);
    EXPECT_EQ(flows(), 0U);
}

TEST_P(FirewallTest, NoRuleAllowsASourceRoute) {
    const auto routed = [&](bool onward) {
        Packet packet = udp(client, server);
        if (GetParam() == 6) return with_extension(packet, 43, onward ? 1 : 0);
        packet.insert(packet.begin() + 20,
                      {1, onward ? uint8_t{131} : uint8_t{7}, 7, 4, 9, 9, 9, 9});
        packet[0] += 2;
        packet[3] += 8;
        return packet;
    };
    EXPECT_TRUE(out(routed(false)));
    EXPECT_FALSE(out(routed(true)));
    EXPECT_EQ(wall->drops().source_routed, 1U);
}

TEST_P(FirewallTest, OnlyDiscoveryOnTheLinkNeedsNoRule) {
    Packet solicitation = icmp(address("fe80::1"), address("ff02::1:ff00:1"), 135, 0, Packet(16));
    Packet listener = with_extension(icmp(address("fe80::1"), address("ff02::16"), 143), 0);
    EXPECT_FALSE(in(solicitation) || in(listener)) << "from beyond a router";
    solicitation[7] = 255;
    listener[7] = 1;
    Packet arp(12);
    arp.insert(arp.end(), {0x81, 0, 0, 5, 8, 6, 0, 1, 8, 0, 6, 4, 0, 1});
    arp.resize(60);
    const Packet other(60, 0x99);
    Packet cut_short(20);
    cut_short[12] = 8;

    EXPECT_TRUE(in(solicitation) && in(listener) && frame_passes(arp));
    EXPECT_FALSE(frame_passes(other));
    start({"deny all"}, {.discovery = false});
    EXPECT_FALSE(in(solicitation) || in(listener) || frame_passes(arp));
    start({"deny all"}, {.non_ip = true});
    EXPECT_TRUE(frame_passes(other));
    EXPECT_FALSE(frame_passes(cut_short));
}

// The sanitizers judge this one too.
TEST_P(FirewallTest, DamagedPacketsFromOutsideOpenNothing) {
    std::mt19937 random(1);
    const std::vector<Packet> models = {tcp(server, client, syn), udp(server, client, 4),
                                        pong(server.address, client.address, 1),
                                        error(server.address, tcp(client, server, syn), 20)};
    for (const bool stateful : {true, false}) {
        start({"allow src net " + net(1) + " and tcp[100] 1"}, {.stateful = stateful});
        for (int round = 0; round < 20000; ++round) {
            Packet packet = models[round % models.size()];
            for (int edit = 0; edit < 3; ++edit) packet[random() % packet.size()] = random() % 70;
            const std::optional<IpView> damaged = IpView::parse(packet);
            if (!damaged || !damaged->has_transport_header()) continue;
            ASSERT_FALSE(in(Packet(damaged->packet.begin(), damaged->packet.end())));
        }
    }
    EXPECT_EQ(flows(), 0U);
}

}  // namespace
}  // namespace pawl::transit
