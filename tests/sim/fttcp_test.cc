#include <gtest/gtest.h>

#include "tests/sim/draws.hh"
#include "tests/sim/environment.hh"
#include "tests/sim/fttcp_wrapping.hh"

namespace pawl::sim {
namespace {

using fttcp::AckStrategy;
using fttcp::Snooping;
using hatcp::Role;

const IpAddress rude_address = IpAddress::v4(0x0a00001e);
// It outlasts most faults.
constexpr Script slow_script = {.length = 4000, .largest_write = 50, .write_pause = 20ms};

struct PairSetup {
    sim::Setup world{};
    fttcp::Settings settings{};
    FakeServer::Setup server{service};
};

// Two nodes that wrap a server. Beside the world's client there is a rude one, which resets
// connections, and so is promised only that no byte is wrong.
class Pair : public World {
  public:
    explicit Pair(PairSetup setup = {})
        : World(setup.world),
          rude(network, rude_checker,
               {.address = {rude_address, 24}, .mac = InterfaceConfig::virtual_mac(rude_address)},
               {}, Secret(random.bytes<16>())) {
        setup.server.tcp = setup.world.proxy;
        setup.server.answer_for = [this](const Flow& flow, uint64_t key) {
            return answer_for(flow, key);
        };
        for (NodeHost& host : nodes) {
            wrappings_.try_emplace(&host, *this, host, setup.settings, setup.server);
        }
    }

    FakeServer& server_of(NodeHost& host) { return *wrappings_.at(&host).server; }
    MemoryDisk& disk_of(NodeHost& host) { return *wrappings_.at(&host).disk; }
    fttcp::Report report_of(NodeHost& host) { return wrappings_.at(&host).lane->report(); }
    bool is_live() {
        return primary().is(Role::primary) && report_of(primary()).state == fttcp::State::live;
    }
    void pause(NodeHost& host, Duration duration) {
        host.paused_until = server_of(host).paused_until = network.now() + duration;
    }

    // Runs until every stream has ended. The server's ends are judged by what the last one read.
    std::string judge() {
        run_for(1ms);
        run_until([&] { return is_done() || !checker.wrong_byte().empty(); }, 5min);
        if (!rude_checker.wrong_byte().empty()) return rude_checker.wrong_byte();
        if (!is_live()) return "nobody serves";
        for (const FakeServer::Session& session : server_of(primary()).sessions()) {
            const FakeServer::Answer& answer = session.answer;
            if (answer.checker == nullptr) continue;
            answer.checker->received(answer.end, session.input);
            if (answer.checker != &checker) continue;
            session.at_end ? checker.finished(answer.end) : checker.broke(answer.end);
            unclaimed_.erase(answer.end);
        }
        // These were lost with a primary. Each reads itself, so that a client which saw it fails.
        for (const auto& [end, length] : unclaimed_) {
            std::vector<uint8_t> bytes(length);
            checker.fill(end, 0, bytes);
            checker.received(end, bytes);
            checker.finished(end);
        }
        return rude_checker.wrong_byte().empty() ? checker.verdict() : rude_checker.wrong_byte();
    }

    Checker rude_checker;
    EndHost rude;

  private:
    FakeServer::Answer answer_for(const Flow& flow, uint64_t key) {
        FakeServer::Answer& answer = answers_[key];
        if (answer.checker != nullptr) return answer;
        answer.checker = flow.remote.address == rude_address ? &rude_checker : &checker;
        answer.length = random.between(Checker::min_length, random.pick({100, 5000, 200'000}));
        answer.end = answer.checker->open(answer.length);
        if (answer.checker == &checker) unclaimed_[answer.end] = answer.length;
        return answer;
    }

    bool is_done() {
        if (client.stack().open_count() != 0 || !is_live()) return false;
        const auto& sessions = server_of(primary()).sessions();
        const size_t closed = std::ranges::count_if(sessions, [](const auto& session) {
            return session.is_closed && session.flow.remote.address != rude_address;
        });
        // A client may yet have to read what it has received.
        return closed >= client.conversations() && client.deadline() > network.now() + 2s;
    }

    std::map<const NodeHost*, Wrapping> wrappings_;
    std::map<uint64_t, FakeServer::Answer> answers_;
    std::map<Checker::End, uint64_t> unclaimed_;
};

tcp::Config draw_tcp(Random& random) {
    return {.mss = random.pick<uint16_t>({536, 1460, 1460, 8960}),
            .segmentation_offload = random.percent(50),
            .timestamps = random.percent(85),
            .sack = random.percent(85),
            .receive_buffer = random.pick<uint32_t>({4096, 65536, 4 << 20}),
            .send_buffer = random.pick<uint32_t>({4096, 65536, 4 << 20})};
}

PairSetup draw_setup(uint64_t seed, bool output_commit) {
    Random random(~seed);
    PairSetup setup{{seed, draw_tcp(random), draw_tcp(random), {}, output_commit}};
    setup.settings = {
        .hot = random.percent(60),
        .acks = random.pick({AckStrategy::eager, AckStrategy::delayed, AckStrategy::lazy}),
        .snooping = random.pick({Snooping::none, Snooping::reactive, Snooping::permanent}),
        .log_memory = random.pick<uint64_t>({4096, 64 << 10, 64 << 20})};
    setup.world.snoop = setup.settings.snooping == Snooping::permanent;
    setup.world.witness = random.percent(20);
    setup.server.closes_first = random.percent(50);
    setup.server.replay_pause = random.pick<Duration>({0us, 0us, 100us, 2ms});
    setup.server.device_loss_percent = random.pick({0, 0, 0, 1});
    return setup;
}

class Schedule {
  public:
    explicit Schedule(uint64_t seed, bool output_commit = true)
        : setup_(draw_setup(seed, output_commit)), pair_(setup_) {}

    // Returns what went wrong.
    std::string play() {
        pair_.network.data = draw_link(random_, 3ms);
        pair_.network.sync = draw_link(random_, 1ms);
        if (random_.percent(15)) pair_.client.path_mtu = random_.between(576, 1400);
        if (!pair_.start()) return "the pair never formed";
        for (uint64_t round = random_.between(1, 4); round > 0; --round) {
            open_connections();
            pair_.run_for(random_.between(0us, random_.pick<Duration>({2ms, 20ms, 300ms})));
            strike();
            // A node may not have noticed yet, and one more fault now would be two at once.
            pair_.run_for(200ms);
            if (!pair_.run_until([&] { return pair_.is_protected(); }, 2min)) {
                return "protection did not come back";
            }
        }
        if (std::string verdict = pair_.judge(); !verdict.empty()) return verdict;
        if (pair_.logged("diverged")) return "a backup diverged";
        return pair_.logged("no longer held") ? "the log was given up" : "";
    }

    const std::string& journal() const { return pair_.journal; }
    std::set<std::string> live_faults;  // Those that hit streams in progress.

  private:
    void open_connections() {
        for (uint64_t left = random_.between(1, 4); left > 0; --left) {
            Script script =
                left == 1 && random_.percent(40) ? slow_script : draw_script(random_, 200'000);
            script.closes_first = !setup_.server.closes_first || random_.percent(50);
            script.aborts = random_.percent(20);
            (script.aborts ? pair_.rude : pair_.client).connect(service, script);
            pair_.run_for(random_.between(0us, 2ms));
        }
    }

    void strike() {
        // A false alarm may have come first.
        pair_.run_until([&] { return pair_.is_protected(); }, 2min);
        const bool hits_primary = random_.percent(75);
        NodeHost& victim = hits_primary ? pair_.primary() : pair_.replica();
        const uint64_t kind = random_.between(0, 3);
        const auto note = [&](const std::string& fault) {
            pair_.note(fault + (hits_primary ? " the primary" : " the backup"));
            if (hits_primary && pair_.client.stack().open_count() != 0) live_faults.insert(fault);
        };
        if (kind == 0) {
            note("pause");
            const Duration duration = random_.between(10ms, 400ms);
            pair_.pause(victim, duration);
            pair_.run_for(duration);
        } else if (kind == 1 && hits_primary && pair_.is_live()) {
            note("crash");
            pair_.server_of(victim).crash();
        } else {
            note("power off");
            victim.power_off();
            if (random_.percent(50)) pair_.network.lose_in_flight(victim, Link::sync);
            if (random_.percent(50)) pair_.network.lose_in_flight(victim, Link::data);
            if (random_.percent(30)) open_connections();
            pair_.run_for(random_.between(0us, 500ms));
            victim.power_on();
        }
    }

    PairSetup setup_;
    Pair pair_;
    Random& random_ = pair_.random;
};

TEST(FttcpFailover, SurvivesRandomFaultSchedules) {
    const uint64_t first = from_environment("PAWL_SEED", 1);
    const uint64_t count = from_environment("PAWL_SCHEDULES", 400);
    std::map<std::string, unsigned> live;
    for (uint64_t seed = first; seed < first + count; ++seed) {
        Schedule schedule(seed);
        ASSERT_EQ(schedule.play(), "")
            << schedule.journal() << "Replay it with PAWL_SEED=" << seed
            << " PAWL_SCHEDULES=1 pawl-unit --gtest_filter=FttcpFailover.SurvivesRandom*";
        for (const std::string& fault : schedule.live_faults) ++live[fault];
    }
    for (const char* fault : {"power off", "crash", "pause"}) {
        EXPECT_GE(live[fault], count / 100 * 20) << fault;
    }
}

TEST(FttcpFailover, ASeedReplaysExactly) {
    const auto journal_of = [](uint64_t seed) {
        Schedule schedule(seed);
        schedule.play();
        return schedule.journal();
    };
    EXPECT_EQ(journal_of(7), journal_of(7));
    EXPECT_NE(journal_of(7), journal_of(8));
}

TEST(FttcpFailover, TheCheckerNoticesWithoutOutputCommit) {
    for (uint64_t seed = 1; seed <= 200; ++seed) {
        if (Schedule(seed, false).play().starts_with("end ")) return;
    }
    FAIL() << "every stream arrived whole";
}

TEST(FttcpFailover, ABackupThatDivergesNeverServes) {
    for (const bool hot : {true, false}) {
        Pair pair({.settings = {.hot = hot}, .server = {.address = service, .diverges = true}});
        ASSERT_TRUE(pair.start());
        pair.client.connect(service, slow_script);
        pair.run_for(500ms);
        EXPECT_EQ(pair.logged("will never take over"), hot) << pair.journal;
        const uint64_t checked = pair.checker.bytes_checked();
        pair.a.power_off();
        EXPECT_FALSE(pair.run_until([&] { return pair.is_live(); }, 10s)) << pair.journal;
        EXPECT_NE(pair.report_of(pair.b).problem.find("differs"), std::string::npos);
        EXPECT_GT(checked, 0);
        EXPECT_EQ(pair.checker.wrong_byte(), "");
    }
}

TEST(FttcpFailover, APausedPrimaryResetsNoneOfItsSuccessorsConnections) {
    Pair pair({.world = {.snoop = true}});
    ASSERT_TRUE(pair.start());
    pair.run_for(hatcp::quiet_period);
    for (int round = 0; round < 8; ++round) {
        NodeHost& paused = pair.primary();
        pair.pause(paused, 500ms);
        pair.run_for(300ms);
        pair.client.connect(service, slow_script);
        pair.run_for(10ms);
        paused.lose_input();  // Or it would know the connection by its SYN.
        pair.run_for(400ms);
        ASSERT_TRUE(pair.run_until([&] { return pair.is_protected(); }, 1min));
    }
    EXPECT_EQ(pair.judge(), "") << pair.journal;
}

TEST(FttcpFailover, AClosedWindowKeepsClientsWaitingThroughALongRecovery) {
    Pair pair({.settings = {.hot = false}, .server = {.address = service, .replay_pause = 50ms}});
    ASSERT_TRUE(pair.start());
    pair.client.connect(service, slow_script);
    pair.run_for(1s);
    pair.a.power_off();
    EXPECT_EQ(pair.judge(), "") << pair.journal;
    EXPECT_GT(pair.report_of(pair.b).recovery, 1s);
    EXPECT_GT(pair.report_of(pair.b).counters.keepalives_sent, 0);
}

constexpr Script upload = {.length = 600'000, .largest_write = 5000, .write_pause = 5ms};

// The pair stays protected, though neither node can bring another backup in.
void expect_takeover_without_the_logs_start(Pair& pair) {
    pair.client.connect(service, upload);
    pair.run_for(550ms);
    ASSERT_TRUE(pair.is_protected()) << pair.journal;
    EXPECT_FALSE(pair.report_of(pair.b).log_held);
    pair.a.power_off();
    EXPECT_EQ(pair.judge(), "") << pair.journal;
    pair.a.power_on();
    pair.run_for(2s);
    EXPECT_NE(pair.report_of(pair.a).problem.find("no longer held"), std::string::npos);
}

TEST(FttcpFailover, AHotBackupOutlivesTheLogsLimit) {
    Pair pair({.settings = {.log_limit = 256 << 10}});
    ASSERT_TRUE(pair.start());
    expect_takeover_without_the_logs_start(pair);
}

TEST(FttcpFailover, AHotBackupOutlivesItsDisk) {
    Pair pair({.settings = {.log_memory = 16 << 10}});
    ASSERT_TRUE(pair.start());
    pair.disk_of(pair.a).is_broken = pair.disk_of(pair.b).is_broken = true;
    expect_takeover_without_the_logs_start(pair);
}

TEST(FttcpFailover, AColdBackupGivesUpAtTheLogsLimitOrWithItsDisk) {
    for (const bool breaks : {false, true}) {
        Pair pair({.settings = {.hot = false, .log_memory = 16 << 10, .log_limit = 256 << 10}});
        ASSERT_TRUE(pair.start());
        pair.disk_of(pair.b).is_broken = breaks;
        pair.client.connect(service, upload);
        EXPECT_EQ(pair.judge(), "") << pair.journal;
        EXPECT_TRUE(pair.logged("running unprotected in epoch"));
        EXPECT_NE(pair.report_of(pair.b).problem.find(breaks ? "no space" : "limit"),
                  std::string::npos);
    }
}

}  // namespace
}  // namespace pawl::sim
