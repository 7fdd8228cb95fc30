#include "tests/sim/offload_fixture.hh"

namespace pawl::sim {
namespace {

using acceltcp::Ending;

// A long pause follows the first write.
constexpr Script then_quiet = {.length = 2000, .largest_write = 1000, .write_pause = 1min};

std::vector<tcp::Config> every_mix() {
    std::vector<tcp::Config> mixes;
    for (unsigned bits = 0; bits < 16; ++bits) {
        mixes.push_back({.mss = static_cast<uint16_t>((bits & 1) != 0 ? 1000 : 1460),
                         .timestamps = (bits & 2) == 0,
                         .sack = (bits & 4) == 0,
                         .receive_buffer = (bits & 8) != 0 ? 20'000U : 16U << 20});
    }
    return mixes;
}

TEST(SpliceMixes, EveryMixOfOptionsIsSplicedOrDeclinedAndDeliversEveryByte) {
    uint64_t seed = 0;
    for (const tcp::Config& client : every_mix()) {
        for (const tcp::Config& server : every_mix()) {
            World world(
                {.seed = ++seed, .client = client, .server = server, .offloads = every_offload});
            SCOPED_TRACE(seed);
            ASSERT_TRUE(world.start());
            world.network.data = {.delay = 200us, .jitter = 100us, .loss_percent = 3};
            // The client's half-close comes long before the server's last byte.
            world.server_script = {
                .length = 600'000, .largest_write = 20'000, .write_pause = 100ms, .answers = true};
            world.client.connect(service, {.length = 150'000});
            ASSERT_EQ(world.finish(), "");
            const acceltcp::Counters& counters = accelerator_of(world).counters();
            const bool server_lacks = server.mss < 1460 ||
                                      (client.timestamps && !server.timestamps) ||
                                      (client.sack && !server.sack);
            EXPECT_EQ(counters.splices_declined, server_lacks ? 1U : 0U);
            EXPECT_EQ(counters.splices, server_lacks ? 0U : 1U);
            ASSERT_TRUE(
                world.run_until([&] { return accelerator_of(world).splices().size() == 0; }));
        }
    }
}

TEST(SpliceMixes, AWindowThatWouldRoundToZeroIsDeclined) {
    World world({.server = {.receive_buffer = 300}, .offloads = every_offload});
    ASSERT_TRUE(world.start());
    world.client.connect(service, {.length = 5000});
    EXPECT_EQ(world.finish(), "");
    EXPECT_EQ(accelerator_of(world).counters().splices_declined, 1U);
}

// Splices each client to the backend at once, and keeps the reports.
class Reporter final : public hatcp::Function {
  public:
    static hatcp::Service service(Duration idle_timeout = {}) {
        return {sim::service.port, "reporter",
                [=] { return std::make_unique<Reporter>(idle_timeout); }};
    }
    explicit Reporter(Duration idle_timeout) : idle_timeout_(idle_timeout) {}

    std::unique_ptr<hatcp::Session> accept(hatcp::Sockets& sockets, hatcp::Socket client) override {
        sockets.splice(client, sockets.connect(backend).value_or(client), idle_timeout_);
        return std::make_unique<Waiter>(*this);
    }
    std::unique_ptr<hatcp::Session> restore_session(Reader&) override {
        return std::make_unique<Waiter>(*this);
    }

    std::vector<hatcp::SpliceReport> reports;

  private:
    struct Waiter final : hatcp::Session {
        explicit Waiter(Reporter& owner) : reporter(owner) {}
        void run(hatcp::Sockets&) override { ADD_FAILURE() << "it has handed its sockets over"; }
        void splice_ended(hatcp::Scheduler&, const hatcp::SpliceReport& report) override {
            reporter.reports.push_back(report);
        }
        void save(Writer&) const override {}

        Reporter& reporter;
    };

    Duration idle_timeout_;
};

// Overrides its listener's choice.
class Chooser final : public hatcp::Function {
  public:
    static hatcp::Service service(bool allowed) {
        return {sim::service.port, "chooser", [=] { return std::make_unique<Chooser>(allowed); }};
    }
    explicit Chooser(bool allowed) : allowed_(allowed) {}

    std::unique_ptr<hatcp::Session> accept(hatcp::Sockets& sockets, hatcp::Socket client) override {
        sockets.allow_splice(client, allowed_);
        return reporter_.accept(sockets, client);
    }
    std::unique_ptr<hatcp::Session> restore_session(Reader& in) override {
        return reporter_.restore_session(in);
    }

  private:
    bool allowed_;
    Reporter reporter_{Duration()};
};

class SpliceChoice : public OffloadFixture {
  protected:
    uint64_t splices_with(bool by_listener, bool by_function) {
        serve(Chooser::service(by_function), {.splice = by_listener});
        EXPECT_TRUE(world.start());
        world.server_script = {.length = 300'000};
        world.client.connect(service, {.length = 300'000});
        EXPECT_EQ(world.finish(), "");
        return counters().splices;
    }
};

TEST_F(SpliceChoice, AFunctionMayAllowWhatItsListenerDoesNot) {
    EXPECT_EQ(splices_with(false, true), 1U);
}

TEST_F(SpliceChoice, AFunctionMayForbidWhatItsListenerAllows) {
    EXPECT_EQ(splices_with(true, false), 0U);
}

class Splices : public OffloadFixture {
  protected:
    Splices() { serve(Reporter::service()); }

    void splice(const Script& client, const Script& server) {
        ASSERT_TRUE(world.start());
        world.server_script = server;
        world.client.connect(service, client);
        ASSERT_TRUE(world.run_until([&] { return counters().splices == 1; }, 10s));
    }
    hatcp::SpliceReport report() {
        const auto& reports = static_cast<const Reporter&>(shard().sessions().function(0)).reports;
        EXPECT_TRUE(world.run_until([&] { return !reports.empty(); }));
        return reports.empty() ? hatcp::SpliceReport() : reports.back();
    }
    const tcp::Connection& client() { return world.client.stack().connection(0); }
};

TEST_F(Splices, TheCallbackHasTheAddressesAndExactCounts) {
    splice({.length = 3'000'001}, {.length = 2'000'002});
    EXPECT_EQ(world.finish(), "");
    const hatcp::SpliceReport ended = report();
    EXPECT_EQ(ended.client.local, service);
    EXPECT_EQ(ended.client.remote.address.to_string().substr(0, 8), "10.0.0.1");
    EXPECT_EQ(ended.server.remote, backend);
    EXPECT_EQ(ended.bytes_from_client, 3'000'001U);
    EXPECT_EQ(ended.bytes_from_server, 2'000'002U);
    EXPECT_EQ(ended.ending, Ending::closed);
    EXPECT_TRUE(ended.was_spliced);
}

TEST_F(Splices, TheHandoverLosesNothingAndThenNothingIsMirrored) {
    uint64_t mirrored = 0;
    a.tap = [&](const Endpoint&, Bytes datagram) { mirrored += datagram.size(); };
    splice({.length = 30'000'000}, {.length = 30'000'000});
    EXPECT_EQ(peers_retransmissions(), 0U);
    EXPECT_EQ(world.finish(), "");
    EXPECT_LT(mirrored, 600'000U);
    EXPECT_GT(fast_path().counters().segments_forwarded, 1000U);
}

TEST_F(Splices, RequestsAndAnswersThatNeverLeaveBothQueuesEmptyAreSpliced) {
    splice({.length = 100, .closes_first = false}, {.length = 1000, .answers = true});
    EXPECT_EQ(world.finish(), "");
    EXPECT_EQ(counters().spliced_bytes + report().bytes_from_client, 1100U);
    EXPECT_EQ(fast_path().counters().rules_installed, 0U);
}

TEST_F(Splices, ItWaitsUntilTheServerHasEndedItsHandshake) {
    ASSERT_TRUE(world.start());
    world.server_script = {.answers = true};
    world.client.connect(service, {.answers = true});
    world.run_for(1s);
    EXPECT_EQ(shard().stack().count(tcp::State::established), 2U);
    world.server.abort(0);
    EXPECT_FALSE(report().was_spliced);
}

TEST_F(Splices, APeerThatDoesNotReadHoldsUpOnlyItsOwnDirection) {
    ASSERT_TRUE(world.start());
    world.server_script = {.length = 20'000'000, .read_delay = 1min};
    // The window closes before the backend's handshake has ended.
    world.server.paused_until = world.network.now() + 20ms;
    world.client.connect(service, {.length = 20'000'000});
    EXPECT_TRUE(world.run_until([&] { return world.checker.bytes_checked() >= 20'000'000; }, 30s));
    EXPECT_EQ(world.finish(), "");
    EXPECT_EQ(counters().splices, 1U);
}

TEST_F(Splices, ItSurvivesTakeoversAndJoinsAndStillCountsAndCloses) {
    constexpr Script fast = {.length = 60'000'000, .largest_write = 20'000, .write_pause = 1ms};
    splice(fast, fast);
    for (int round = 0; round < 2; ++round) {
        world.run_for(500ms);
        ASSERT_GT(fast_path().counters().segments_forwarded, 100U);
        ASSERT_FALSE(world.checker.all_ended());
        power_off_primary();
        rejoin();
    }
    EXPECT_EQ(world.finish(), "");
    const hatcp::SpliceReport ended = report();
    EXPECT_EQ(ended.ending, Ending::closed);
    EXPECT_EQ(ended.bytes_from_client, fast.length);
    EXPECT_EQ(ended.bytes_from_server, fast.length);
    EXPECT_EQ(counters().stray_segments, 0U);
}

TEST_F(Splices, ASwitchoverToANodeWithoutOffloadsKeepsIt) {
    b.shard.services[0].offloads = {};
    a.power_on();
    world.run_for(1s);
    open_streams(2);
    ASSERT_EQ(counters().splices, 2U);
    b.power_on();
    world.run_for(300ms);
    ASSERT_EQ(a.node().start_switchover({.allow_snapshot = true}, a.clock()), "");
    time_until([&] { return b.is(Role::primary); });
    a.power_off();
    EXPECT_EQ(world.finish(), "");
    EXPECT_EQ(report().ending, Ending::closed);
    EXPECT_GT(fast_path().counters().segments_forwarded, 100U);
}

TEST_F(Splices, StrayResetsAndFinsAreCountedAndEndNothing) {
    splice(then_quiet, then_quiet);
    world.run_for(100ms);
    const Flow flow = client().flow();
    const Seq next = client().sender().next();
    const Seq acknowledged = client().receiver().next();
    for (const uint32_t offset : {1U, 1000U, 1U << 30, 1U << 31}) {
        inject(flow, {.sequence = next + offset, .flags = TcpHeader::rst});
    }
    for (const uint32_t offset : {1U << 30, 1U << 31}) {
        inject(flow, {.sequence = next + offset,
                      .acknowledgment = acknowledged,
                      .flags = TcpHeader::fin | TcpHeader::ack});
    }
    world.run_for(5s);
    EXPECT_EQ(counters().stray_resets, 4U);
    EXPECT_EQ(counters().stray_fins, 2U);
    EXPECT_EQ(shard().accelerator().splices().running(), 1U);
    EXPECT_EQ(world.finish(), "");
    EXPECT_EQ(report().ending, Ending::closed);
}

TEST_F(Splices, AFinCountsThoughItsAckIsLongOutOfDate) {
    splice({.length = 10, .closes_first = false}, {.length = 50'000'000});
    const Seq early = client().receiver().next();
    ASSERT_TRUE(world.run_until([&] { return world.checker.bytes_checked() > 40'000'000; }));
    const uint64_t logged = counters().logged_segments;
    inject(client().flow(), {.sequence = client().sender().next(),
                             .acknowledgment = early,
                             .flags = TcpHeader::fin | TcpHeader::ack});
    world.run_for(100us);
    EXPECT_EQ(counters().logged_segments, logged + 1);
    EXPECT_EQ(counters().stray_fins, 0U);
}

TEST_F(Splices, AResetReachesTheOtherPeerAndEndsIt) {
    splice({.length = 2'000'000, .closes_first = false, .aborts = true}, then_quiet);
    EXPECT_EQ(report().ending, Ending::reset_by_client);
    world.run_for(10ms);
    EXPECT_EQ(world.server.stack().counters().resets_received, 1U);
    EXPECT_EQ(fast_path().size() + shard().stack().open_count(), 0U);
}

TEST_F(Splices, AResetThatASuccessorCannotJudgeIsSettledByAProbe) {
    splice({.length = 20'000'000, .closes_first = false}, {.length = 10, .closes_first = false});
    ASSERT_TRUE(world.run_until([&] { return world.checker.bytes_checked() == 20'000'010; }));
    world.run_for(100ms);
    power_off_primary();
    world.client.abort(0);
    EXPECT_LT(time_until([&] { return shard().sessions().size() == 0; }), 5s);
    EXPECT_EQ(counters().stray_resets, 1U);
    EXPECT_EQ(report().ending, Ending::reset_by_client);
}

TEST_F(Splices, AnIdleOneIsResetAndABusyOneIsNot) {
    serve(Reporter::service(2s));
    splice({.length = 1000, .largest_write = 100, .write_pause = 1s, .closes_first = false},
           {.length = 10, .closes_first = false});
    const Duration lived = time_until([&] { return counters().splices_expired == 1; });
    EXPECT_GT(lived, 10s);
    EXPECT_LT(lived, 12s);
    EXPECT_EQ(report().ending, Ending::idle);
    world.run_for(10ms);
    EXPECT_EQ(world.client.stack().open_count() + world.server.stack().open_count(), 0U);
}

TEST_F(Splices, ProbesKeepAQuietOneAndFindADeadPeer) {
    constexpr Script waits = {.length = 100, .closes_first = false};
    splice(waits, waits);
    world.run_for(20min);
    EXPECT_EQ(shard().accelerator().splices().running(), 1U);
    world.client.cut_both(Cut::silent);
    EXPECT_NE(report().ending, Ending::closed);
    world.run_for(10ms);
    EXPECT_EQ(world.server.stack().open_count(), 0U);
}

TEST_F(Splices, TheServerHearsOfTheClientsNarrowPath) {
    world.client.path_mtu = 900;
    splice({.length = 100}, {.length = 500'000, .answers = true});
    EXPECT_EQ(world.finish(), "");
    EXPECT_GT(counters().errors_translated, 0U);
    EXPECT_EQ(world.server.stack().counters().path_mtu_reductions, 1U);
}

TEST_F(Splices, FullTablesLeaveTheWorkToTheHostAndTheLog) {
    for (NodeHost& host : world.nodes) {
        host.shard.offload_limits.splices = 3;
        host.config.max_rules = 1;
    }
    start_with_traffic(5);
    EXPECT_EQ(counters().splices, 3U);
    EXPECT_EQ(counters().splice_overflows, 2U);
    EXPECT_EQ(fast_path().size(), 1U);
    EXPECT_GT(fast_path().counters().rule_overflows, 0U);
    EXPECT_EQ(world.finish(), "");
}

TEST_F(Splices, APrimaryThatWakesAfterATakeoverForwardsNothing) {
    start_with_traffic();
    a.paused_until = world.network.now() + 500ms;
    const acceltcp::FastPath& old = fast_path();
    const uint64_t forwarded = old.counters().segments_forwarded;
    world.run_for(499ms);
    ASSERT_GT(a.inbox.size(), 10U);
    world.run_for(50ms);
    EXPECT_EQ(old.counters().segments_forwarded, forwarded);
    EXPECT_EQ(world.address_owner(), &b);
    EXPECT_EQ(world.finish(), "");
}

}  // namespace
}  // namespace pawl::sim
