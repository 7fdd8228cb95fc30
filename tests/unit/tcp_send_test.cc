// What is sent and when: windows, loss recovery and the path's MTU.

#include "tests/unit/tcp_fixture.hh"

namespace pawl::tcp {
namespace {

using TcpSend = TcpTest;
using TcpRecovery = TcpTest;

TEST_F(TcpSend, SlowStartDoublesTheInitialWindow) {
    establish();
    EXPECT_EQ(write(50'000), ". 1:10001 ack 1");
    EXPECT_EQ(in(". 1 ack 10001"), ". 10001:30001 ack 1");
}

TEST_F(TcpSend, AnUnusedWindowDoesNotGrowAndAnIdleOneRestarts) {
    establish();
    write(10'000);
    in(". 1 ack 10001");
    write(1000);
    in(". 1 ack 11001");
    EXPECT_EQ(congestion_window(), 20'000);
    wait(1s);
    EXPECT_EQ(write(20'000), ". 11001:21001 ack 1");
}

TEST_F(TcpSend, WithoutOffloadEachSegmentFitsTheMss) {
    config.segmentation_offload = false;
    establish("sackOK ts 1");
    in(". 11:21 ack 1");
    EXPECT_EQ(write(1952), ". 1:977 ack 1 sack 11:21, P. 977:1953 ack 1 sack 11:21");
}

TEST_F(TcpSend, ATinyMssIsRaised) {
    establish("mss 0 ts 1");
    EXPECT_EQ(write(5000), ". 1:761 ack 1");
}

TEST_F(TcpSend, Nagle) {
    establish();
    EXPECT_EQ(write(10), "P. 1:11 ack 1");
    EXPECT_EQ(write(10), "");
    EXPECT_EQ(write(10), "");
    EXPECT_EQ(in(". 1 ack 11"), "P. 11:31 ack 1");
    round([&] { stack().touch(id()).sender().set_nagle(false); });
    EXPECT_EQ(write(10), "P. 31:41 ack 1");
}

TEST_F(TcpSend, BufferLimit) {
    config.send_buffer = 5000;
    establish();
    write(3000);
    EXPECT_EQ(connection().sender().space(stack().context()), 2000);
}

TEST_F(TcpSend, TheWindowIsScaledExceptInASyn) {
    connect();
    in("S. 0 ack 1 win 1000 mss 1000 wscale 2");
    EXPECT_EQ(write(9000), ". 1:1001 ack 1");
    EXPECT_EQ(in(". 1 ack 1001 win 1000"), ". 1001:5001 ack 1");
}

TEST_F(TcpSend, PersistsForAsLongAsThePeerAnswers) {
    establish();
    in(". 1 ack 1 win 0");
    EXPECT_EQ(write(100), "");
    EXPECT_EQ(wait(2100ms), "+300 . 0 ack 1, +900 . 0 ack 1, +2100 . 0 ack 1");
    EXPECT_EQ(counters().zero_window_probes, 3);
    for (int minute = 0; minute < 30; ++minute) {
        in(". 1 ack 1 win 0");
        wait(1min);
    }
    EXPECT_EQ(in(". 1 ack 1"), "P. 1:101 ack 1");
    EXPECT_EQ(wait(300ms), "+300 P. 1:101 ack 1");
}

TEST_F(TcpSend, ASillyWindowIsUsedOnlyAfterATimeout) {
    establish();
    in(". 1 ack 1 win 100");
    EXPECT_EQ(write(5000), "");
    EXPECT_EQ(wait(300ms), "+300 . 1:101 ack 1");
}

TEST_F(TcpSend, AShrunkenWindowIsProbedAndIsNotCongestion) {
    establish("");
    write(3000);
    wait(100ms);
    in(". 1 ack 1001 win 0");
    EXPECT_EQ(wait(1s), "+300 . 1001:1002 ack 1, +900 . 1001:1002 ack 1");
    EXPECT_EQ(in(". 1 ack 1001"), "P. 1001:3001 ack 1");
    EXPECT_EQ(counters().timeouts, 0);
}

TEST_F(TcpSend, PathMtuFallsAndIsTriedAgainLater) {
    config.keep_alive = 0s;
    establish();
    write(2000);
    EXPECT_EQ(too_big(2001, 800), "");
    EXPECT_EQ(too_big(1, 1500), "");
    EXPECT_EQ(too_big(1, 800), "P. 1:2001 ack 1");
    EXPECT_EQ(host().sent.at(0).segment_size, 760);
    too_big(1, 68);
    EXPECT_EQ(host().sent.at(0).segment_size, 536);
    EXPECT_EQ(counters().path_mtu_reductions, 2);
    in(". 1 ack 2001");
    wait(10min);
    write(2000);
    EXPECT_EQ(host().sent.at(0).segment_size, 1000);
}

TEST_F(TcpSend, ASmallCongestionWindowSurvivesTheMtusReturn) {
    config = {.mss = 8960, .keep_alive = 0s};
    establish("");
    write(500);
    too_big(1, 576);
    wait(300ms);
    in(". 1 ack 501");
    wait(10min);
    EXPECT_EQ(write(20'000), ". 501:9461 ack 1");
}

TEST_F(TcpRecovery, RackRepairsAtOnceAfterThreeSackedSegments) {
    establish();
    write(10'000);
    wait(100ms);
    EXPECT_EQ(in(". 1 ack 1 sack 1001:4001"), ". 1:1001 ack 1");
    EXPECT_EQ(congestion_window(), 7000);
    EXPECT_EQ(in(". 1 ack 1 sack 5001:10001 sack 1001:4001"), ". 4001:5001 ack 1");
    EXPECT_EQ(counters().fast_recoveries, 1);
}

TEST_F(TcpRecovery, RackWaitsAQuarterRoundTripForReordering) {
    establish();
    write(3000);
    wait(100ms);
    EXPECT_EQ(in(". 1 ack 1 sack 1001:2001"), "");
    EXPECT_EQ(wait(25ms), "+25 . 1:1001 ack 1");
}

TEST_F(TcpRecovery, RackIsPatientOnceItHasSeenReordering) {
    establish();
    write(10'000);
    wait(100ms);
    in(". 1 ack 1 sack 1001:2001");
    in(". 1 ack 2001");
    EXPECT_EQ(in(". 1 ack 2001 sack 3001:10001"), "");
    EXPECT_EQ(wait(25ms), "+25 . 2001:3001 ack 1");
}

TEST_F(TcpRecovery, TwoNewBlocksInOneAckAreNotReordering) {
    establish();
    write(10'000);
    wait(100ms);
    EXPECT_EQ(in(". 1 ack 1 sack 4001:10001 sack 1001:3001"), ". 1:1001 ack 1, . 3001:4001 ack 1");
}

TEST_F(TcpRecovery, RackRepairsALostRetransmission) {
    establish();
    write(10'000);
    wait(100ms);
    in(". 1 ack 1 sack 1001:10001");
    write(1000);
    wait(100ms);
    EXPECT_EQ(in(". 1 ack 1 sack 1001:11001"), ". 1:1001 ack 1");
}

TEST_F(TcpRecovery, ImpossibleSackBlocksAreIgnored) {
    establish();
    write(10'000);
    wait(100ms);
    EXPECT_EQ(in(". 1 ack 1 sack 9001:1001 sack 1001:10002 sack 1:9001 sack 5:2147483653"), "");
    EXPECT_EQ(wait(99ms), "");
}

TEST_F(TcpRecovery, ATimeoutDistrustsSacks) {
    establish();
    write(3000);
    wait(100ms);
    in(". 1 ack 1 sack 1001:3001");
    wait(500ms);
    EXPECT_EQ(in(". 1 ack 1001"), "P. 1001:3001 ack 1");
}

TEST_F(TcpRecovery, AWindowThatOpensByteByByteCannotBloatTheScoreboard) {
    establish("");
    write(10'000);
    in(". 1 ack 1 win 0");
    for (int window = 1; window <= 5000; ++window) in(". 1 ack 1 win " + std::to_string(window));
    EXPECT_EQ(counters().retransmits, 5000);
    Writer state_size(Writer::Payload::size_only);
    state_size(connection());
    EXPECT_LT(state_size.bytes().size(), 40'000);
}

TEST_F(TcpRecovery, NewRenoFollowsPartialAcks) {
    config.congestion_control = CongestionControl::new_reno;
    establish("");
    write(10'000);
    EXPECT_EQ(in(". 1 ack 1"), "");
    EXPECT_EQ(in(". 1 ack 1"), "");
    EXPECT_EQ(in(". 1 ack 1"), ". 1:1001 ack 1");
    EXPECT_EQ(in(". 1 ack 4001"), ". 4001:5001 ack 1");
    EXPECT_EQ(in(". 1 ack 10001"), "");
    EXPECT_EQ(congestion_window(), 5000);
    EXPECT_EQ(counters().fast_recoveries, 1);
}

TEST_F(TcpRecovery, WindowUpdatesAreNotDuplicateAcks) {
    establish("");
    write(10'000);
    for (const char* window : {"20000", "30000", "40000"}) {
        EXPECT_EQ(in(std::string(". 1 ack 1 win ") + window), "");
    }
}

TEST_F(TcpRecovery, ATailProbePrefersNewData) {
    establish();
    write(20'000);
    EXPECT_EQ(wait(500ms), "+200 . 10001:11001 ack 1, +500 . 1:1001 ack 1");
    EXPECT_EQ(counters().tail_loss_probes, 1);
}

// After a tail-loss probe has been sent and everything acknowledged.
class TcpTailProbe : public TcpTest {
  protected:
    void SetUp() override {
        establish();
        write(3000);
        EXPECT_EQ(wait(200ms), "+200 P. 2001:3001 ack 1");
        in(". 1 ack 3001");
    }
    uint32_t next_window() {
        write(1000);
        in(". 1 ack 4001");
        return congestion_window();
    }
};

TEST_F(TcpTailProbe, ThatRepairedALossLowersTheWindow) {
    EXPECT_EQ(next_window(), 7000);
}

TEST_F(TcpTailProbe, ThatDrawsADsackDoesNot) {
    in(". 1 ack 3001 sack 2001:3001");
    EXPECT_EQ(next_window(), 10'000);
}

TEST_F(TcpTailProbe, ThatDrawsADuplicateAckDoesNot) {
    in(". 1 ack 3001");
    EXPECT_EQ(next_window(), 10'000);
}

TEST_F(TcpRecovery, TimeoutsBackOffAndGiveUp) {
    establish("");
    write(3000);
    EXPECT_EQ(wait(2100ms), "+300 . 1:1001 ack 1, +900 . 1:1001 ack 1, +2100 . 1:1001 ack 1");
    EXPECT_TRUE(wait(10min).ends_with(" R. 3001 ack 1"));
    EXPECT_EQ(counters().timeouts, max_retries);
    EXPECT_EQ(counters().timed_out, 1);
    EXPECT_EQ(connection().failure(), Failure::timed_out);
}

TEST_F(TcpRecovery, BackOffLastsUntilARoundTripIsMeasured) {
    establish("");
    write(100);
    EXPECT_EQ(wait(500ms), "+300 P. 1:101 ack 1");
    in(". 1 ack 101");
    write(100);
    EXPECT_EQ(wait(500ms), "");
    in(". 1 ack 201");
    EXPECT_EQ(to_milliseconds(connection().sender().round_trip().smoothed()), 150);
}

}  // namespace
}  // namespace pawl::tcp
