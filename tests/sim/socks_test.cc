#include <fmt/core.h>

#include "lib/socks/server.hh"
#include "tests/sim/cluster_world.hh"
#include "tests/sim/group_fixture.hh"
#include "tests/sim/plain_host.hh"
#include "tests/unit/notation.hh"

namespace pawl::sim {
namespace {

using namespace std::string_literals;
using socks::Names;
using End = PlainHost::End;

const IpAddress echo_v4 = ip("10.0.0.40");
const IpAddress echo_v6 = ip("fd00::40");
const IpAddress nobody = ip("10.0.0.99");
constexpr uint16_t echo_port = 7;

const std::string greeting = "\5\1\0"s;
const std::string greeted = "\5\0"s;

std::string counted(const std::string& text) {
    return static_cast<char>(text.size()) + text;
}

std::string login(const std::string& user, const std::string& password) {
    return "\5\2\0\2\1"s + counted(user) + counted(password);
}

std::string request(const std::string& name, uint16_t port = echo_port) {
    return "\5\1\0\3"s + counted(name) + static_cast<char>(port >> 8) + static_cast<char>(port);
}

std::string bytes_of(const Endpoint& endpoint) {
    Writer out;
    out(endpoint);
    const std::string whole(out.bytes().begin(), out.bytes().end());
    return endpoint.address.is_v4() ? "\1" + whole.substr(12) : "\4" + whole;
}

std::string request(const IpAddress& address, uint16_t port = echo_port) {
    return "\5\1\0"s + bytes_of({address, port});
}

std::string refusal(char code) {
    return "\5"s + code + "\0\1\0\0\0\0\0\0"s;
}

InterfaceConfig dual_stack(const IpAddress& v4, const IpAddress& v6) {
    return {.address = {v4, 24},
            .mac = InterfaceConfig::virtual_mac(v4),
            .second = InterfaceConfig::Network{{v6, 64}}};
}

class Socks : public GroupFixture {
  protected:
    struct Asked {
        NodeHost* host;
        unsigned lane;
        std::string name;
    };

    explicit Socks(const sim::Setup& setup = {}) : GroupFixture(setup) {
        servers.echo_on(echo_port);
        for (NodeHost& host : world.nodes) {
            host.shard.interface.second = InterfaceConfig::Network{{ip("fd00::100"), 64}};
            host.on_question = [this, &host](unsigned lane, uint16_t, const hatcp::Question& what) {
                asked.push_back({&host, lane, what.text});
            };
        }
        settings.interface = a.shard.interface;
    }
    void TearDown() override {
        for (NodeHost& host : world.nodes) {
            EXPECT_EQ(host.running() ? host.node().counters().divergences : 0, 0U);
        }
        EXPECT_EQ(world.primary().node().shard()->sessions().failures(), 0U);
        GroupFixture::TearDown();
    }

    void configure(NodeHost& host) {
        host.shard.services = {socks::Server::service(service.port, settings)};
    }
    void start() {
        for (NodeHost& host : world.nodes) configure(host);
        ASSERT_TRUE(world.start());
    }
    void fail_over_and_rejoin() {
        NodeHost& old = world.primary();
        NodeHost& next = world.replica();
        old.power_off();
        time_until([&] { return next.is(Role::primary); });
        old.power_on();
        await_protection();
    }

    End& open(const std::string& first) { return clients.connect(service, first); }
    // All that the client gets, if it sends this and closes.
    std::string exchange(const std::string& sent) { return finish(open(sent)); }
    std::string finish(End& end) {
        end.closing = true;
        time_until([&] { return end.finished || end.failed; });
        EXPECT_FALSE(end.failed);
        return end.received;
    }
    // The reply for the connection that the servers accepted last.
    std::string success() {
        return servers.ends.empty() ? "none" : "\5\0\0"s + bytes_of(servers.ends.back().remote);
    }
    void expect_echo(End& end, const std::string& before, const std::string& data) {
        const std::string received = finish(end);
        EXPECT_EQ(received, before + success() + data);
    }

    void await_questions(size_t count) {
        time_until([&] { return asked.size() >= count; });
        ASSERT_EQ(asked.size(), count);
    }
    static bool answer(const Asked& question, const Names::Addresses& addresses) {
        return question.host->node().submit_to(question.lane,
                                               {0, Names::answer(question.name, addresses)});
    }
    End& open_resolved(const std::string& name, const Names::Addresses& addresses) {
        End& end = open(greeting + request(name));
        await_questions(asked.size() + 1);
        answer(asked.back(), addresses);
        return end;
    }

    const socks::Server& server() {
        return static_cast<const socks::Server&>(
            world.primary().node().shard()->sessions().function(0));
    }
    size_t sessions() { return world.primary().node().shard()->sessions().size(); }

    socks::Server::Settings settings;
    PlainHost clients{world.network, dual_stack(ip("10.0.0.30"), ip("fd00::30")), Secret()};
    PlainHost servers{world.network, dual_stack(echo_v4, echo_v6), Secret()};
    std::vector<Asked> asked;
};

TEST_F(Socks, ConnectsToEachTypeOfAddress) {
    start();
    for (const std::string& target : {request(echo_v4), request(echo_v6), request("10.0.0.40"s)}) {
        expect_echo(open(greeting + target + "ahead"), greeted, "ahead");
    }
    EXPECT_EQ(servers.ends[1].remote.address, ip("fd00::100"));
    EXPECT_TRUE(asked.empty());
    expect_echo(open_resolved("Echo.TEST", {echo_v6}), greeted, "");
    EXPECT_EQ(asked[0].name, "echo.test");
    EXPECT_EQ(server().counters().connected, 4U);
}

TEST_F(Socks, AHandshakeMayBeSplitAtAnyByte) {
    settings.users = socks::Users("ann:secret");
    start();
    finish(open(login("ann", "secret") + request(echo_v4)));
    open(login("ann", "secret") + request("echo.test"s));
    await_questions(1);
    answer(asked[0], {echo_v4});
    world.run_for(10ms);
    for (const std::string& target : {request(echo_v4), request(echo_v6), request("echo.test"s)}) {
        const std::string whole = login("ann", "secret") + target + "ahead";
        for (size_t cut = 1; cut < whole.size(); ++cut) {
            End& end = open(whole.substr(0, cut));
            world.run_for(5ms);
            end.unsent = whole.substr(cut);
            expect_echo(end, "\5\2\1\0"s, "ahead");
        }
    }
}

TEST_F(Socks, ASnapshotAndATakeoverMayComeAfterAnyByte) {
    settings.users = socks::Users("ann:secret");
    settings.rules = socks::Rules("allow user ann");
    settings.handshake_timeout = 1h;
    start();
    End& end = open("");
    for (const char byte : login("ann", "secret") + request(echo_v4) + "ahead") {
        end.unsent = byte;
        world.run_for(5ms);
        fail_over_and_rejoin();
    }
    expect_echo(end, "\5\2\1\0"s, "ahead");
    EXPECT_EQ(server().counters().sessions, 1U);
}

TEST_F(Socks, EachRefusalHasItsCodeAndOutlivesDataSentAhead) {
    settings.rules = socks::Rules("deny port 25; allow all");
    start();
    const std::vector<std::pair<std::string, char>> cases = {
        {"\4"s, 1},
        {request(echo_v4, 25), 2},
        {request("mail.test"s, 25), 2},
        {request(service.address, service.port), 2},
        {request(b.config.sync.address), 2},
        {request(ip("192.0.2.1")), 3},
        {request(nobody), 4},
        {request(""s), 4},
        {request("a\0b"s), 4},
        {request("a..b"s), 4},
        {request(std::string(64, 'a')), 4},
        {request(echo_v4, 9), 5},
        {request(echo_v4, 0), 5},
        {"\5\2\0"s + bytes_of({echo_v4, echo_port}), 7},
        {"\5\3\0"s + bytes_of({echo_v6, echo_port}), 7},
        {"\5\1\0\2"s, 8},
    };
    for (const auto& [sent, code] : cases) {
        EXPECT_EQ(exchange(greeting + sent + std::string(300'000, 'x')), greeted + refusal(code))
            << testing::PrintToString(sent);
    }
    for (const std::string& sent : {"\5\1\2"s, "\5\0"s, "\4\1\0\7"s, "GET / HTTP/1.1\r\n"s}) {
        EXPECT_EQ(exchange(sent), "\5\xff");
    }
    EXPECT_EQ(exchange(greeting + "\5\1"), greeted);
    world.run_for(1s);
    EXPECT_EQ(sessions(), 0U);
    EXPECT_TRUE(asked.empty());
    EXPECT_TRUE(servers.ends.empty());
}

TEST_F(Socks, NoRuleLeadsBackIntoTheProxy) {
    settings.rules = socks::Rules("allow to 10.0.0.100; allow to 127.0.0.1; allow to 224.0.0.1");
    start();
    for (const IpAddress& address : {service.address, ip("127.0.0.1"), ip("224.0.0.1")}) {
        EXPECT_EQ(exchange(greeting + request(address, service.port)), greeted + refusal(3));
    }
}

TEST_F(Socks, NothingPassesWithoutTheRightPassword) {
    settings.users = socks::Users("ann:secret");
    start();
    EXPECT_EQ(exchange(greeting + request(echo_v4)), "\5\xff");
    for (const std::string& sent :
         {login("ann", "secre"), login("bob", "secret"), login("", ""), "\5\1\2"s}) {
        EXPECT_EQ(exchange(sent + request(echo_v4)), "\5\2\1\1");
    }
    EXPECT_EQ(server().counters().login_failures, 3U);
    EXPECT_TRUE(servers.ends.empty());
}

TEST_F(Socks, SlowAndLingeringClientsAreDropped) {
    settings.idle_timeout = 40s;
    start();
    End& relayed = open(greeting + request(echo_v4));
    End& refused = open("\5\0"s);
    End& silent = open("");
    End& slow = open("\5\xff");
    for (int second = 0; second < 9; ++second) {
        slow.unsent += "x";
        world.run_for(1s);
    }
    EXPECT_TRUE(refused.failed);
    EXPECT_FALSE(silent.failed || slow.failed);
    world.run_for(2s);
    EXPECT_TRUE(silent.failed && slow.failed);
    EXPECT_EQ(server().counters().handshake_timeouts, 2U);
    EXPECT_FALSE(relayed.failed);
    time_until([&] { return relayed.failed; });
    EXPECT_EQ(server().counters().idle_timeouts, 1U);
    EXPECT_EQ(sessions(), 0U);
}

TEST_F(Socks, AClientCannotStayByClosingItsWindow) {
    PlainHost cramped(world.network, dual_stack(ip("10.0.0.31"), ip("fd00::31")), Secret(),
                      {.receive_buffer = 2});
    settings.users = socks::Users("ann:secret");
    start();
    for (const std::string& sent : {login("ann", "wrong"), login("ann", "secret")}) {
        End& end = cramped.connect(service, sent);
        end.reads = false;
        end.closing = true;
    }
    world.run_for(4s);
    EXPECT_EQ(a.node().shard()->stack().open_count(), 2U);
    world.run_for(2s);
    EXPECT_EQ(a.node().shard()->stack().open_count(), 0U);
}

TEST_F(Socks, AClientThatResetsLeavesNothingBehind) {
    start();
    End& resolving = open(greeting + request("slow.test"s));
    End& connecting = open(greeting + request(nobody));
    await_questions(1);
    resolving.aborting = connecting.aborting = true;
    world.run_for(10ms);
    EXPECT_EQ(a.node().shard()->stack().open_count(), 0U);

    // This one has the name of a session that was waiting.
    End& next = open(greeting);
    open(greeting);
    world.run_for(10ms);
    answer(asked[0], {nobody});
    next.unsent = request(echo_v4);
    expect_echo(next, greeted, "");
}

TEST_F(Socks, TriesEachAllowedAddressOfAName) {
    start();
    End& end = open_resolved("many.test", {service.address, nobody, ip("192.0.2.1"), echo_v4});
    world.run_for(10ms);
    fail_over_and_rejoin();
    EXPECT_TRUE(servers.ends.empty());
    expect_echo(end, greeted, "");
    EXPECT_EQ(finish(open_resolved("own.test", {service.address})), greeted + refusal(2));
    EXPECT_EQ(finish(open_resolved("none.test", {})), greeted + refusal(4));
}

TEST_F(Socks, ClientsShareALookupUntilItExpires) {
    start();
    End& first = open(greeting + request("echo.test"s));
    End& second = open_resolved("echo.test", {echo_v4});
    finish(first);
    finish(second);
    fail_over_and_rejoin();
    fail_over_and_rejoin();
    expect_echo(open(greeting + request("echo.test"s)), greeted, "");
    EXPECT_EQ(servers.ends.size(), 3U);
    EXPECT_EQ(asked.size(), 1U);

    world.run_for(settings.names.cache_time);
    expect_echo(open_resolved("echo.test", {echo_v6}), greeted, "");
    EXPECT_FALSE(servers.ends.back().remote.address.is_v4());
}

TEST_F(Socks, EachNewPrimaryAsksAnOpenQuestionAgain) {
    start();
    End& end = open(greeting + request("echo.test"s) + "ahead");
    await_questions(1);
    world.run_for(1ms);
    fail_over_and_rejoin();
    await_questions(2);
    EXPECT_EQ(asked[1].host, &b);

    // To the node that has the question from a snapshot.
    ASSERT_EQ(b.node().start_switchover({}, b.clock()), "");
    EXPECT_FALSE(answer(asked[1], {nobody}));
    await_questions(3);
    EXPECT_EQ(asked[2].host, &a);
    EXPECT_TRUE(answer(asked[2], {echo_v4}));
    expect_echo(end, greeted, "ahead");
}

TEST_F(Socks, LookupsAreBoundedInNumberAndTime) {
    start();
    for (size_t count = 0; count <= Names::max_open; ++count) {
        open(greeting + request(fmt::format("{}.test", count)));
    }
    world.run_for(1s);
    const auto got = [&](char code) {
        return std::ranges::count(clients.ends, greeted + refusal(code), &End::received);
    };
    EXPECT_EQ(asked.size(), Names::max_open);
    EXPECT_EQ(got(1), 1);
    world.run_for(settings.names.timeout);
    EXPECT_EQ(got(4), Names::max_open);
    EXPECT_EQ(server().counters().lookup_timeouts, Names::max_open);

    answer(asked[0], {nobody});
    expect_echo(open_resolved(asked[0].name, {echo_v4}), greeted, "");
}

TEST_F(Socks, TheCacheIsBounded) {
    start();
    for (size_t count = 1; count <= Names::max_cached + Names::max_open; ++count) {
        open(greeting + request(fmt::format("{}.test", count)));
        if (count % Names::max_open != 0) continue;
        await_questions(count);
        for (const Asked& each : std::span(asked).last(Names::max_open)) {
            answer(each, {service.address});
        }
    }
    time_until([&] { return server().counters().denied == asked.size(); });
    EXPECT_EQ(server().names().cached(), Names::max_cached);
    EXPECT_EQ(server().counters().cache_evictions, Names::max_open);
}

TEST_F(Socks, AReplicasHostIsGuardedUntilItHasOtherAddresses) {
    start();
    expect_echo(open(greeting + request(echo_v4)), greeted, "");
    b.node().set_host_addresses({echo_v4});
    world.run_for(10ms);
    EXPECT_EQ(exchange(greeting + request(echo_v4)), greeted + refusal(2));

    // Both restart, so that no heartbeat names the address any more.
    fail_over_and_rejoin();
    fail_over_and_rejoin();
    EXPECT_EQ(exchange(greeting + request(echo_v4)), greeted + refusal(2));
    b.node().set_host_addresses({nobody});
    world.run_for(10ms);
    expect_echo(open(greeting + request(echo_v4)), greeted, "");
}

TEST_F(Socks, AHandoverToNewUsersKeepsConnectionsButLetsNobodyElseIn) {
    start();
    End& relayed = open(greeting + request(echo_v4));
    End& greeted_only = open(greeting);
    world.run_for(10ms);
    b.power_off();
    settings.users = socks::Users("ann:secret");
    configure(b);
    b.power_on();
    time_until([&] { return logged("another configuration"); });
    world.run_for(500ms);
    ASSERT_EQ(a.node().start_switchover({.allow_snapshot = true}, a.clock()), "");
    time_until([&] { return b.is(Role::primary) && !a.is(Role::primary); });

    relayed.unsent = "more";
    expect_echo(relayed, greeted, "more");
    greeted_only.unsent = request(echo_v4);
    EXPECT_EQ(finish(greeted_only), greeted + refusal(2));
}

class ShardedSocks : public Socks {
  protected:
    ShardedSocks() : Socks({.shards = 3, .witness = true}) {}
};

TEST_F(ShardedSocks, AnAnswerReachesOnlyTheShardThatAsked) {
    start();
    for (int count = 0; count < 30; ++count) open(greeting + request("echo.test"s));
    await_questions(3);
    answer(asked[1], {echo_v4});
    world.run_for(100ms);
    const size_t waiting = a.node().shard(asked[1].lane)->sessions().size();
    EXPECT_EQ(servers.ends.size(), waiting);

    a.power_off();
    await_questions(5);
    answer(asked[3], {echo_v4});
    answer(asked[4], {echo_v4});
    time_until([&] { return servers.ends.size() == 30; });
    ASSERT_TRUE(b.config.witness);
    const Endpoint witness = b.config.witness.value_or(Endpoint());
    EXPECT_EQ(exchange(greeting + request(witness.address)), greeted + refusal(2));
}

TEST(ClusteredSocks, ASessionMovesOnceItsNameIsKnownAndKeepsItsIdleTimer) {
    ClusterWorld world;
    PlainHost clients(world.network, dual_stack(ip("10.0.0.30"), ip("fd00::30")), Secret());
    PlainHost servers(world.network, dual_stack(echo_v4, echo_v6), Secret());
    servers.echo_on(echo_port);
    std::vector<std::function<void()>> answers;
    for (ClusterHost& host : world.members) {
        host.shard.services = {socks::Server::service(
            service.port, {.interface = host.shard.interface, .idle_timeout = 5s})};
        host.on_question = [&](unsigned lane, const hatcp::Question& question) {
            answers.emplace_back([&host, lane, name = question.text] {
                host.cluster().submit_to(lane, {0, Names::answer(name, {echo_v4})});
            });
        };
    }
    ASSERT_TRUE(world.start());
    ClusterHost& source = world.members[0];
    const auto sessions_left_by_a_migration = [&] {
        EXPECT_EQ(world.migrate(source, world.members[1]), "");
        EXPECT_TRUE(world.await_migrations());
        return source.sessions();
    };

    for (int count = 0; count < 30; ++count) {
        clients.connect(service, greeting + request("echo.test"s) + "ahead");
    }
    ASSERT_TRUE(world.run_until([&] { return answers.size() == 3; }, 1s));
    world.run_for(10ms);
    const uint64_t waiting = source.sessions();
    EXPECT_EQ(sessions_left_by_a_migration(), waiting);
    for (const auto& answer : answers) answer();
    world.run_for(2s);
    EXPECT_EQ(sessions_left_by_a_migration(), 0U);

    source.power_off();
    for (size_t busy = 0; busy < 15; ++busy) clients.ends[busy].unsent = " and more";
    world.run_for(2500ms);
    EXPECT_EQ(std::ranges::count(clients.ends, true, &End::failed), 0);
    world.run_for(1s);
    for (size_t each = 0; each < 30; ++each) {
        const End& end = clients.ends[each];
        EXPECT_EQ(end.failed, each >= 15) << each;
        EXPECT_TRUE(end.received.ends_with(each < 15 ? "ahead and more" : "ahead")) << each;
    }
}

TEST(ClusteredSocks, EveryGroupGuardsEveryNodesAddresses) {
    ClusterWorld world({.nodes = 6});
    for (ClusterHost& host : world.members) {
        host.shard.services = {socks::Server::service(service.port, {host.shard.interface})};
    }
    ASSERT_TRUE(world.start());
    const auto groups_that_guard = [&](const IpAddress& address) {
        return world.sum([&](const hatcp::Shard& shard) {
            const auto& server = static_cast<const socks::Server&>(shard.sessions().function(0));
            return server.guard().covers(address);
        });
    };
    for (ClusterHost& host : world.members) {
        EXPECT_EQ(groups_that_guard(host.config.sync.address), 6U);
    }
    EXPECT_EQ(groups_that_guard(echo_v4), 0U);
    // Two of the groups do not have this node as a member.
    world.members[0].cluster().set_host_addresses({echo_v4});
    EXPECT_TRUE(world.run_until([&] { return groups_that_guard(echo_v4) == 6; }, 1s));
}

}  // namespace
}  // namespace pawl::sim
