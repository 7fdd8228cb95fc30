// Reassembly, acknowledgments, the receive window, and segments that must not be believed.

#include "tests/unit/tcp_fixture.hh"

namespace pawl::tcp {
namespace {

using TcpReceive = TcpTest;

TEST_F(TcpReceive, OneAckCoversABatch) {
    establish();
    const auto batch = [&] {
        host().receive(flow, parse(". 1 ack 1").header, 1000);
        host().receive(flow, parse(". 1001 ack 1").header, 1000);
    };
    EXPECT_EQ(round(batch), ". 1 ack 2001");
    read(2000);
}

TEST_F(TcpReceive, DelaysAcksOnlyWhileRepliesCarryThem) {
    establish();
    EXPECT_EQ(in(". 1:11 ack 1"), ". 1 ack 11");
    write(10);
    EXPECT_EQ(in(". 11:21 ack 11"), "");
    EXPECT_EQ(write(10), "P. 11:21 ack 21");
    EXPECT_EQ(in(". 21:31 ack 21"), "");
    EXPECT_EQ(in(". 31:41 ack 21"), ". 21 ack 41");
    EXPECT_EQ(in(". 41:51 ack 21"), "");
    EXPECT_EQ(wait(1s), "+40 . 21 ack 51");
    EXPECT_EQ(in(". 51:61 ack 21"), ". 21 ack 61");
}

TEST_F(TcpReceive, SacksTheNewestIslandFirst) {
    establish();
    EXPECT_EQ(in(". 401:601 ack 1"), ". 1 ack 1 sack 401:601");
    EXPECT_EQ(in(". 801:901 ack 1"), ". 1 ack 1 sack 801:901 sack 401:601");
    EXPECT_EQ(in(". 301:401 ack 1"), ". 1 ack 1 sack 301:601 sack 801:901");
    EXPECT_EQ(in(". 601:851 ack 1"), ". 1 ack 1 sack 301:901");
    EXPECT_EQ(in(". 1:351 ack 1"), ". 1 ack 901");
    read(900);
}

TEST_F(TcpReceive, ReportsEachDuplicateOnce) {
    establish();
    in(". 1:601 ack 1");
    EXPECT_EQ(in(". 1:101 ack 1"), ". 1 ack 601 sack 1:101");
    EXPECT_EQ(in(". 501:701 ack 1"), ". 1 ack 701 sack 501:601");
    EXPECT_EQ(in(". 801:1001 ack 1"), ". 1 ack 701 sack 801:1001");
    EXPECT_EQ(in(". 801:901 ack 1"), ". 1 ack 701 sack 801:901 sack 801:1001");
    read(700);
}

TEST_F(TcpReceive, IslandsAreLimited) {
    establish("");
    for (int island = 1; island <= 257; ++island) {
        Incoming segment = parse(". 1:2 ack 1");
        segment.header.sequence += 2 * island;
        EXPECT_EQ(in(segment), ". 1 ack 1");
    }
    EXPECT_EQ(counters().buffer_drops, 1);
}

TEST_F(TcpReceive, NothingFollowsAFin) {
    establish("");
    EXPECT_EQ(in("F. 101:201 ack 1"), ". 1 ack 1");
    EXPECT_EQ(in(". 201:301 ack 1"), ". 1 ack 1");
    EXPECT_EQ(in(". 1:401 ack 1"), ". 1 ack 202");
    EXPECT_EQ(in(". 202:302 ack 1"), ". 1 ack 202");
    EXPECT_EQ(readable(), 200);
    read(200);
}

TEST_F(TcpReceive, TheWindowClosesAndOpensInLargeSteps) {
    config.receive_buffer = 4000;
    establish();
    EXPECT_EQ(in(". 1:5001 ack 1"), ". 1 ack 4001");
    EXPECT_EQ(last().window, 0);
    EXPECT_EQ(in(". 4001:4002 ack 1"), ". 1 ack 4001");
    EXPECT_EQ(read(999), "");
    EXPECT_EQ(read(1), ". 1 ack 4001");
    EXPECT_EQ(last().window, 1000);
}

TEST_F(TcpReceive, TheScaledWindowFollowsWhatArrivesInARoundTrip) {
    establish("wscale 0");
    in(". 1:1025 ack 1");
    EXPECT_EQ(last().window << 7, initial_buffer - 1024);
    in(". 1025:64001 ack 1");
    read(64000);
    wait(100ms);
    in(". 64001:65025 ack 1");
    EXPECT_EQ(last().window << 7, 4 * 64000 - 1024);

    // At a trickle, the edge stays where it was offered.
    read(1024);
    wait(1s);
    in(". 65025:67073 ack 1");
    EXPECT_EQ(last().window << 7, 4 * 64000 - 1024 - 2048);
}

TEST_F(TcpReceive, AStreamsNewestSegmentIsAcknowledgedLate) {
    establish();
    EXPECT_EQ(in(". 1:16001 ack 1"), ". 1 ack 16001");
    EXPECT_EQ(in(". 16001:20001 ack 1"), ". 1 ack 19001");
    EXPECT_EQ(in(". 20001:21001 ack 1"), ". 1 ack 20001");
    EXPECT_EQ(wait(1s), "+40 . 1 ack 21001");
    // The sender was waiting for that, so it is not kept waiting again.
    EXPECT_EQ(in(". 21001:23001 ack 1"), ". 1 ack 23001");
}

TEST_F(TcpReceive, AShortSegmentOrAHoleIsAcknowledgedInFull) {
    establish();
    in(". 1:16001 ack 1");
    in(". 16001:20001 ack 1");
    EXPECT_EQ(in(". 20001:20501 ack 1"), ". 1 ack 20501");
    EXPECT_EQ(in(". 20501:22501 ack 1"), ". 1 ack 21501");
    EXPECT_EQ(in(". 23501:24501 ack 1"), ". 1 ack 22501 sack 23501:24501");
}

TEST_F(TcpReceive, ATakeoverAdvancesAStreamsAckAndWidensItsWindow) {
    establish("wscale 0");
    in(". 1:16001 ack 1");
    EXPECT_EQ(in(". 16001:20001 ack 1"), ". 1 ack 19001");
    read(20000);
    const Seq edge = connection().receiver().window_end();
    EXPECT_EQ(take_over(), ". 1 ack 20001, . 0 ack 20001");
    EXPECT_GE(connection().receiver().window_end() - edge, 4000U);
}

TEST(TcpCrowd, BusyConnectionsShareOneBudget) {
    Crowd crowd;
    auto share_with = [&, now = Time()](int connections) mutable {
        for (const Time end = now + 300ms; now < end; now += 20ms) {
            for (int i = 0; i < connections; ++i) crowd.add(20ms, now);
        }
        return crowd.share();
    };
    EXPECT_EQ(share_with(10), initial_buffer);
    EXPECT_EQ(share_with(127), 32U << 10);
    EXPECT_EQ(share_with(5000), starved_buffer);
    EXPECT_EQ(share_with(1), initial_buffer);
}

TEST_F(TcpReceive, MemoryLimit) {
    config.memory = 10'000;
    establish();
    in(". 1:20001 ack 1");
    EXPECT_EQ(in(". 20001:21001 ack 1"), ". 1 ack 20001");
    EXPECT_EQ(in(". 22001:23001 ack 1"), ". 1 ack 20001");
    EXPECT_EQ(counters().buffer_drops, 2);
    EXPECT_EQ(connection().sender().space(stack().context()), starved_buffer);
    read(20'000);
    EXPECT_EQ(in(". 20001:21001 ack 1"), ". 1 ack 21001");
    EXPECT_EQ(connection().sender().space(stack().context()), initial_buffer);
}

TEST_F(TcpReceive, AStarvedWindowDoesNotRoundToZero) {
    config.receive_buffer = 1 << 29;
    config.memory = 0;
    establish("wscale 0");
    in(". 1:2 ack 1");  // Never read, so memory stays short.
    next_client();
    establish("wscale 0");
    in(". 1:49501 ack 1");
    read(49'500);
    in(". 49500 ack 1");
    EXPECT_NE(last().window, 0);
}

TEST_F(TcpReceive, EchoesTheTimestampOfTheSegmentThatAdvanced) {
    establish("ts 100");
    const auto echo = [&] { return last().timestamps.value_or(TcpHeader::Timestamps{}).echo; };
    in(". 11:21 ack 1 ts 102");
    EXPECT_EQ(echo().value(), 100);
    in(". 1:11 ack 1 ts 103");
    EXPECT_EQ(echo().value(), 103);
}

TEST_F(TcpReceive, PawsRejectsOldTimestampsUntilTheyAreStale) {
    config.keep_alive = 0s;
    establish("ts 4294967295");
    EXPECT_EQ(in(". 1:11 ack 1 ts 5"), ". 1 ack 11");
    EXPECT_EQ(in(". 11:21 ack 1 ts 4"), ". 1 ack 11");
    EXPECT_EQ(counters().paws_rejected, 1);
    wait(25 * 24h);
    EXPECT_EQ(in(". 11:21 ack 1 ts 4"), ". 1 ack 21");
}

TEST_F(TcpReceive, OnlyAnExactResetIsBelieved) {
    establish();
    EXPECT_EQ(in("R 100000"), "");
    EXPECT_EQ(in("R 2"), ". 1 ack 1");
    EXPECT_EQ(in("R 1"), "");
    EXPECT_EQ(connection().failure(), Failure::reset);
    EXPECT_EQ(counters().resets_received, 1);
}

TEST_F(TcpReceive, ChallengesSynsAndImpossibleAcksTenTimesASecond) {
    establish();
    EXPECT_EQ(in(". 1:11 ack 2"), ". 1 ack 1");
    EXPECT_EQ(in(". 1:11 ack 4294000000"), ". 1 ack 1");
    for (int count = 2; count < 10; ++count) EXPECT_EQ(in("S 1"), ". 1 ack 1");
    EXPECT_EQ(in("S 1"), "");
    wait(1s);
    EXPECT_EQ(in("S 1"), ". 1 ack 1");
    EXPECT_EQ(counters().challenge_acks, 11);
}

TEST_F(TcpReceive, NumbersHalfTheSpaceAwayChangeNothing) {
    establish("");
    write(100);
    EXPECT_EQ(in("F. 2147483648:2147483658 ack 1"), ". 101 ack 1");
    EXPECT_EQ(in("F. 2147483649:2147483659 ack 1"), ". 101 ack 1");
    EXPECT_EQ(in(". 1:11 ack 2147483649"), ". 101 ack 1");
    EXPECT_EQ(connection().sender().outstanding(), 100);
    EXPECT_EQ(state(), "ESTABLISHED");
}

}  // namespace
}  // namespace pawl::tcp
