// Opening and closing.

#include "lib/tcp/cookie.hh"
#include "tests/unit/tcp_fixture.hh"

namespace pawl::tcp {
namespace {

using TcpOpen = TcpTest;
using TcpClose = TcpTest;

TEST_F(TcpOpen, Passive) {
    EXPECT_EQ(in("S 0 mss 1460 sackOK wscale 7 ts 9"), "S. 0 ack 1");
    EXPECT_GT(last().sequence.value(), UINT32_MAX - 1000);
    EXPECT_TRUE(last().mss == 1000 && last().sack_permitted && last().window_scale == 7);
    EXPECT_TRUE(last().timestamps && last().timestamps->echo == Seq(9));
    EXPECT_EQ(in("S 0 mss 1460 sackOK wscale 7 ts 10"), "S. 0 ack 1");
    EXPECT_EQ(in(". 1 ack 5"), "R 5");
    EXPECT_EQ(counters().accepted, 0);
    EXPECT_EQ(in(". 1 ack 1"), "");
    EXPECT_EQ(state(), "ESTABLISHED");
    EXPECT_EQ(counters().accepted, 1);
}

TEST_F(TcpOpen, OptionsThatAreOffAreNotAgreed) {
    config.sack = config.timestamps = false;
    in("S 0 sackOK ts 9");
    EXPECT_FALSE(last().sack_permitted || last().timestamps || last().window_scale);
    in(". 1 ack 1");
    EXPECT_EQ(connection().sender().mss(), default_mss);
}

TEST_F(TcpOpen, Active) {
    EXPECT_EQ(connect(), "S 0");
    EXPECT_GT(last().sequence.value(), UINT32_MAX - 1000);
    EXPECT_EQ(write(600), "");
    EXPECT_EQ(in("S. 0 ack 1 mss 1000"), "P. 1:601 ack 1");
    EXPECT_EQ(in("S. 0 ack 1 mss 1000"), ". 601 ack 1");
    EXPECT_EQ(state(), "ESTABLISHED");
}

TEST_F(TcpOpen, Simultaneous) {
    connect();
    EXPECT_EQ(in("S 0"), "S. 0 ack 1");
    EXPECT_EQ(in("S. 0 ack 1"), ". 1 ack 1");
    EXPECT_EQ(state(), "ESTABLISHED");
}

TEST_F(TcpOpen, Refused) {
    connect();
    in("R 0");
    in("R. 0 ack 2");
    EXPECT_EQ(state(), "SYN_SENT");
    in("R. 0 ack 1");
    EXPECT_EQ(connection().failure(), Failure::refused);
}

TEST_F(TcpOpen, UnreachableMustQuoteTheSyn) {
    connect();
    round([&] { stack().unreachable(flow, last().sequence + 1); });
    EXPECT_EQ(state(), "SYN_SENT");
    round([&] { stack().unreachable(flow, last().sequence); });
    EXPECT_EQ(connection().failure(), Failure::unreachable);
}

TEST_F(TcpOpen, ClearsThePeersOldConnection) {
    connect();
    EXPECT_EQ(in(". 77 ack 99"), "R 99");
    EXPECT_EQ(wait(10ms), "+10 S 0");
}

TEST_F(TcpOpen, BacksOffAndGivesUp) {
    connect();
    EXPECT_EQ(wait(63s), "+1000 S 0, +3000 S 0, +7000 S 0, +15000 S 0, +31000 S 0");
    EXPECT_EQ(connection().failure(), Failure::timed_out);
}

TEST_F(TcpOpen, StraySegmentsAreResetAfterTheQuietPeriod) {
    stack().stay_quiet_until(host().now + 1s);
    EXPECT_EQ(in(". 1 ack 7"), "");
    wait(1s);
    EXPECT_EQ(in(". 1 ack 7"), "R 7");
    EXPECT_EQ(in("R 1"), "");
    flow.local.port = 81;
    EXPECT_EQ(in("S 0"), "R. 0 ack 1");
}

TEST_F(TcpOpen, DeclinesEcnAndFastOpen) {
    std::array<uint8_t, 28> wire{};
    parse("S 0").header.write(wire);
    wire[12] = 7 << 4;
    wire[13] |= 0xc0;                        // ECE and CWR.
    store<uint16_t>(wire, 20, 34 << 8 | 8);  // A Fast Open cookie of six bytes.
    Incoming syn{.header = {}, .size = 100};
    ASSERT_TRUE(syn.header.parse(wire));
    EXPECT_EQ(in(syn), "S. 0 ack 1");
    EXPECT_EQ(last().size(), 24);  // The MSS alone.
    EXPECT_EQ(in(". 1:101 ack 1"), ". 1 ack 101");
    read(100);
}

TEST_F(TcpOpen, SequenceNumbersAreKeyedAndRiseWithTime) {
    const Seq first = Origin::keyed(Host::secret, flow, {}).sequence;
    EXPECT_EQ(Origin::keyed(Host::secret, flow, Time(1s)).sequence - first, 250'000);
    const auto far = [&](Seq other) { return !other.within(first - 100'000, first + 100'000); };
    EXPECT_TRUE(far(Origin::keyed(Secret({9}), flow, {}).sequence));
    next_client();
    EXPECT_TRUE(far(Origin::keyed(Host::secret, flow, {}).sequence));
}

TEST_F(TcpOpen, CookiesCarryTheOptionsPastTheHalfOpenLimit) {
    config.max_half_open = 1;
    in("S 0");
    next_client();
    EXPECT_EQ(in("S 0 mss 600 sackOK wscale 3 ts 5"), "S. 0 ack 1");
    EXPECT_EQ(counters().cookies_sent, 1);
    EXPECT_EQ(stack().open_count(), 1);
    EXPECT_EQ(in(". 1 ack 1 win 131 ts 6"), "");
    EXPECT_EQ(counters().cookies_accepted, 1);
    EXPECT_EQ(connection().sender().mss(), 524);
    EXPECT_EQ(write(5000), ". 1:1049 ack 1");
    EXPECT_EQ(in(". 11:21 ack 1 win 131 ts 7"), ". 1049 ack 1 sack 11:21");
}

TEST_F(TcpOpen, ACookieSurvivesTheLossOfTheFirstSegment) {
    config.max_half_open = 0;
    in("S 0");
    EXPECT_EQ(in(". 4:8 ack 1"), "");
    EXPECT_EQ(stack().open_count(), 0);
    EXPECT_EQ(in(". 1:4 ack 1"), ". 1 ack 4");
}

TEST_F(TcpOpen, WrongShiftedAndStaleCookiesFail) {
    config.max_half_open = 0;
    in("S 0");
    wait(10s);
    EXPECT_EQ(in(". 1 ack 9"), "R 9");
    EXPECT_EQ(in(". 4:8 ack 1"), "R 1");
    wait(cookie_lifetime);
    in("S 70");  // Cookies are still being sent.
    wait(10s);
    EXPECT_EQ(in(". 1 ack 1"), "R 1");
    EXPECT_EQ(counters().cookies_accepted, 0);
}

TEST_F(TcpOpen, ConnectionLimit) {
    config.max_connections = 1;
    establish();
    EXPECT_EQ(connect(), "");
    in("R 1");
    next_client();
    establish();
    next_client();
    EXPECT_EQ(in("S 0"), "");
    EXPECT_EQ(counters().connection_limit_drops, 2);
}

TEST_F(TcpClose, HalfCloseByUs) {
    establish();
    EXPECT_EQ(shutdown(), "F. 1 ack 1");
    EXPECT_EQ(in(". 1:901 ack 2"), ". 2 ack 901");
    EXPECT_EQ(wait(2 * orphan_fin_wait), "");
    EXPECT_EQ(state(), "FIN_WAIT_2");
    EXPECT_EQ(in("F. 901 ack 2"), ". 2 ack 902");
    EXPECT_EQ(state(), "TIME_WAIT");
    read(900);
}

TEST_F(TcpClose, HalfCloseByThePeer) {
    establish();
    EXPECT_EQ(in("F. 1 ack 1"), ". 1 ack 2");
    EXPECT_EQ(write(900), "P. 1:901 ack 2");
    EXPECT_EQ(shutdown(), "F. 901 ack 2");
    EXPECT_EQ(state(), "LAST_ACK");
    EXPECT_EQ(in(". 2 ack 902"), "");
    EXPECT_EQ(state(), "CLOSED");
    EXPECT_EQ(connection().failure(), Failure::none);
}

TEST_F(TcpClose, Simultaneous) {
    establish();
    shutdown();
    EXPECT_EQ(in("F. 1 ack 1"), ". 2 ack 2");
    EXPECT_EQ(state(), "CLOSING");
    in(". 2 ack 2");
    EXPECT_EQ(state(), "TIME_WAIT");
}

TEST_F(TcpClose, UnreadDataResets) {
    establish();
    in(". 1:11 ack 1");
    EXPECT_EQ(close(), "R. 1 ack 11");
}

TEST_F(TcpClose, DataAfterCloseResets) {
    establish();
    close();
    EXPECT_EQ(in(". 1:11 ack 2"), "R. 2 ack 1");
}

TEST_F(TcpClose, AnOrphanDoesNotWaitForever) {
    establish();
    close();
    in(". 1 ack 2");
    wait(orphan_fin_wait - 1ms);
    EXPECT_EQ(stack().open_count(), 1);
    wait(1ms);
    EXPECT_EQ(stack().open_count(), 0);
}

TEST_F(TcpClose, ARepeatedFinRestartsTimeWait) {
    establish("");
    enter_time_wait();
    wait(30s);
    EXPECT_EQ(in("F. 1 ack 2"), ". 2 ack 2");
    wait(time_wait_duration - 1ms);
    EXPECT_EQ(stack().count(State::time_wait), 1);
    wait(1ms);
    EXPECT_EQ(stack().count(State::time_wait), 0);
}

TEST_F(TcpClose, TimeWaitYieldsToALaterSequenceNumber) {
    establish();
    enter_time_wait();
    EXPECT_EQ(in("S 0"), ". 2 ack 2");
    EXPECT_EQ(in("S 10"), "S. 65539 ack 11");
}

TEST_F(TcpClose, TimeWaitYieldsToALaterTimestamp) {
    establish("ts 100");
    enter_time_wait("ts 200");
    EXPECT_EQ(in("S 10 ts 199"), ". 2 ack 2");
    EXPECT_EQ(in("S 0 ts 201"), "S. 65539 ack 1");
}

TEST_F(TcpClose, TimeWaitYieldsToAFirstTimestamp) {
    establish();
    enter_time_wait();
    EXPECT_EQ(in("S 0 ts 100"), "S. 65539 ack 1");
}

TEST_F(TcpClose, TimeWaitOutlastsACopyOfASynWhoseTimestampsWeDeclined) {
    config.timestamps = false;
    establish("ts 100");
    enter_time_wait();
    EXPECT_EQ(in("S 0 ts 100"), ". 2 ack 2");
    EXPECT_EQ(stack().count(State::time_wait), 1);
}

TEST_F(TcpClose, OurLastFreePortIsOneInTimeWait) {
    connect();
    in("S. 0 ack 1 ts 100");
    enter_time_wait("ts 101");
    host().round({}, [&] {
        while (host().connect()) {
        }
    });
    EXPECT_EQ(stack().count(State::syn_sent), 65536 - 1024 - 1);
    EXPECT_EQ(counters().ports_exhausted, 1);

    wait(10ms);
    Trace sent;
    for (int tries = 0; tries < 16 && sent.empty(); ++tries) sent = connect();  // Each scans 1/16.
    EXPECT_EQ(sent, "S 65539");
    EXPECT_EQ(in("S. 0 ack 65540 ts 102"), ". 65540 ack 1");  // No event for the old one remains.
}

TEST_F(TcpClose, TimeWaitLimit) {
    config.max_time_wait = 1;
    for (int client = 0; client < 2; ++client) {
        establish();
        enter_time_wait();
        next_client();
    }
    EXPECT_EQ(stack().count(State::time_wait), 1);
    EXPECT_EQ(counters().time_wait_overflows, 1);
}

TEST_F(TcpClose, KeepAliveEndsASilentConnection) {
    config.keep_alive = 10s;
    establish();
    EXPECT_EQ(wait(10s), "+10000 . 0 ack 1");
    in(". 1 ack 1");
    EXPECT_EQ(wait(100s),
              "+10000 . 0 ack 1, +25000 . 0 ack 1, +40000 . 0 ack 1, +55000 . 0 ack 1, "
              "+70000 . 0 ack 1, +85000 R. 1 ack 1");
    EXPECT_EQ(counters().keep_alive_probes, 6);
    EXPECT_EQ(connection().failure(), Failure::timed_out);
}

TEST_F(TcpClose, KeepAliveProbesStayApartAfterAPause) {
    establish();
    host().now += 1h;
    EXPECT_EQ(round({}), ". 0 ack 1");
    EXPECT_EQ(wait(15s), "+15000 . 0 ack 1");
}

TEST_F(TcpClose, KeepAliveCanBeOff) {
    config.keep_alive = 0s;
    establish();
    EXPECT_EQ(wait(24h), "");
}

}  // namespace
}  // namespace pawl::tcp
