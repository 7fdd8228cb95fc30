// A takeover as packet traces: its order and pace, a log that is stale, and snooped segments.

#include "tests/unit/tcp_fixture.hh"

namespace pawl::tcp {
namespace {

using TcpTakeover = TcpTest;

TEST_F(TcpTakeover, RepeatsTheFlightAndSendsNothingNewUntilThePeerAnswers) {
    establish();
    write(2000);
    EXPECT_EQ(take_over(), ". 2001 ack 1, P. 1:2001 ack 1");
    EXPECT_EQ(write(1000), "");
    EXPECT_EQ(in(". 1 ack 2001"), "P. 2001:3001 ack 1");
}

TEST_F(TcpTakeover, ProbesAnIdlePeerUntilItAnswers) {
    establish();
    EXPECT_EQ(take_over(), ". 1 ack 1, . 0 ack 1");
    EXPECT_EQ(shutdown(), "");
    EXPECT_EQ(wait(1s), "+300 . 0 ack 1, +900 . 0 ack 1");
    EXPECT_EQ(in(". 1 ack 1"), "F. 1 ack 1");
    in(". 1 ack 2");
    EXPECT_EQ(wait(10s), "");
    EXPECT_EQ(state(), "FIN_WAIT_2");
}

TEST_F(TcpTakeover, RepeatsAHandshake) {
    in("S 0");
    EXPECT_EQ(take_over(), "S. 0 ack 1");
}

TEST_F(TcpTakeover, ResetsWhenThePeerHasBytesBeyondTheLog) {
    establish();
    take_over();
    EXPECT_EQ(in(". 1 ack 501"), "R 501");
    EXPECT_EQ(connection().failure(), Failure::beyond_log);
    EXPECT_EQ(counters().beyond_log, 1);
}

TEST_F(TcpTakeover, ResetsWhenThePeerHadAWindowBeyondTheLogButNotOnAGuess) {
    establish();
    take_over();
    EXPECT_EQ(in(". 900000 ack 501"), ". 1 ack 1");
    EXPECT_EQ(in(". 900000 ack 1"), "R 1");
}

TEST_F(TcpTakeover, IsPaced) {
    for (int client = 0; client < 40; ++client) {
        establish();
        next_client();
    }
    take_over();
    for (const size_t connections : {16, 16, 8, 0}) {
        EXPECT_EQ(host().sent.size(), 2 * connections);
        wait(1ms);
    }
}

class TcpAfterAnOutage : public TcpTest {
  protected:
    Trace take_over_after(Duration outage) {
        host().now += outage;
        return take_over();
    }
    Trace snooped(const std::vector<std::string>& segments) {
        return round([&] {
            stack().begin(host().now, true);
            for (const std::string& text : segments) {
                const Incoming segment = parse(text);
                host().receive(flow, segment.header, segment.size);
            }
        });
    }
    // A segment that echoes what our timestamp was, or will be, at `time`.
    Trace echoing(Time time, const std::string& text) {
        Incoming segment = parse(text);
        segment.header.timestamps->echo = Origin::keyed(Host::secret, flow, {}).timestamp(time);
        return in(segment);
    }
    // Gives one answer to each probe until it draws a reply, and returns how long that took.
    Duration answer_until_reset(const std::string& answer, const Trace& reset) {
        const Time start = host().now;
        Trace reply;
        while ((reply = in(answer)).empty() && host().now < start + 5min) {
            EXPECT_EQ(wait(1s), "+1000 . 0 ack 1");
        }
        EXPECT_EQ(reply, reset);
        return host().now - start;
    }
    void establish_many(size_t count, Duration then_idle = 2s) {
        for (; count > 0; --count) {
            establish();
            next_client();
        }
        wait(then_idle);
    }
    // The clients that the last round sent to, as runs of their numbers.
    std::string clients() {
        std::vector<std::pair<int, int>> runs;
        for (const Host::Sent& sent : host().sent) {
            const int client = sent.flow.remote.port - Host::peer.port;
            if (runs.empty() || client < runs.back().second || client > runs.back().second + 1) {
                runs.emplace_back(client, client);
            }
            runs.back().second = client;
        }
        std::string text;
        for (const auto& [first, last] : runs) {
            text += (text.empty() ? "" : " ") + std::to_string(first);
            if (last != first) text += "-" + std::to_string(last);
        }
        return text;
    }
};

using TcpPacing = TcpAfterAnOutage;
using TcpStaleLog = TcpAfterAnOutage;
using TcpSnooped = TcpAfterAnOutage;

TEST_F(TcpPacing, TakesWhatIsInFlightThenWhatIsRecentThenTheRest) {
    establish_many(30);
    establish_many(3, 0s);
    round({}, [&] { host().write(host().held[20], 100); });
    take_over();
    EXPECT_EQ(clients(), "20 30-32 0-11");
    wait(1ms);
    EXPECT_EQ(clients(), "12-19 21-28");
}

TEST_F(TcpPacing, AConnectionThatIsUsedGoesAheadOfItsTurnAndOnlyOnce) {
    establish_many(30);
    establish();
    wait(2s);
    take_over();
    EXPECT_EQ(write(100), ". 1 ack 1, . 0 ack 1");
    EXPECT_EQ(in(". 1 ack 1"), "P. 1:101 ack 1");
    wait(1ms);
    EXPECT_EQ(clients(), "16-29");
}

TEST_F(TcpPacing, AConnectionThatIsAheadOfItsTurnIsCheckedAllTheSame) {
    establish_many(30);
    establish();
    wait(2s);
    take_over();
    EXPECT_EQ(in("P. 1:11 ack 501"), "R 501");
}

TEST_F(TcpPacing, RoundsWithinAnIntervalShareOneBatch) {
    establish_many(40);
    take_over();
    host().now += Resumption::interval - 1us;
    EXPECT_EQ(round({}), "");
    host().now += 1us;
    round({});
    EXPECT_EQ(clients(), "16-31");
}

TEST_F(TcpPacing, ASecondTakeoverStartsAgain) {
    establish_many(30);
    take_over();
    take_over();
    EXPECT_EQ(clients(), "0-15");
    wait(1ms);
    EXPECT_EQ(clients(), "16-29");
}

TEST_F(TcpPacing, TheOutageCountsAsNoTimeout) {
    establish();
    write(1000);
    EXPECT_EQ(take_over_after(5s), ". 1001 ack 1, P. 1:1001 ack 1");
    EXPECT_EQ(counters().timeouts, 0);
    EXPECT_EQ(wait(400ms), "+300 P. 1:1001 ack 1");
}

TEST_F(TcpPacing, LeavesTimeWaitAlone) {
    establish();
    enter_time_wait();
    EXPECT_EQ(take_over(), "");
}

TEST_F(TcpPacing, GivesUpOnAPeerThatNeverAnswers) {
    establish();
    take_over();
    wait(15min);
    EXPECT_EQ(connection().failure(), Failure::timed_out);
}

TEST_F(TcpStaleLog, ResetsOnASackOfBytesThatItNeverSent) {
    establish();
    write(1000);
    take_over();
    EXPECT_EQ(in(". 1 ack 1 sack 1001:2001"), "R 1");
}

TEST_F(TcpStaleLog, ResetsAHandshakeThatThePeerHasLeftBehind) {
    connect();
    write(100);
    EXPECT_EQ(take_over(), "S 0");
    EXPECT_EQ(in(". 1 ack 101"), "R 101");
    EXPECT_EQ(connection().failure(), Failure::beyond_log);
    EXPECT_EQ(wait(10s), "");  // Another SYN would give the backend the request twice.
}

TEST_F(TcpStaleLog, ResetsWhenBothNumbersAreFarOutAndTheEchoIsFromBeyondTheLog) {
    establish("ts 1");
    const Time log_end = host().now;
    take_over_after(1s);
    EXPECT_EQ(echoing(log_end, ". 9000000 ack 9000000 ts 2"), ". 1 ack 1");
    EXPECT_EQ(echoing(log_end + 500ms, ". 9000000 ack 9000000 ts 2"), "R 9000000");
}

TEST_F(TcpStaleLog, WithoutTimestampsThatTakesThreeProbesWithNoBetterAnswer) {
    establish();
    take_over();
    EXPECT_EQ(in(". 9000000 ack 9000000"), ". 1 ack 1");
    EXPECT_EQ(wait(300ms), "+300 . 0 ack 1");
    EXPECT_EQ(in(". 9000000 ack 9000000"), ". 1 ack 1");
    EXPECT_EQ(wait(600ms), "+600 . 0 ack 1");
    EXPECT_EQ(in(". 9000000 ack 9000000"), "R 9000000");
}

TEST_F(TcpStaleLog, ASegmentFromBeforeTheTakeoverIsNoAnswer) {
    establish("ts 1");
    const Time log_end = host().now;
    take_over_after(50ms);
    EXPECT_EQ(write(100), "");
    EXPECT_EQ(echoing(log_end, ". 1 ack 1 ts 2"), "");
    EXPECT_EQ(echoing(host().now, ". 1 ack 1 ts 3"), "P. 1:101 ack 1");
}

TEST_F(TcpStaleLog, AGapThatThePeerFillsWasOnlyTheOutage) {
    establish();
    take_over();
    EXPECT_EQ(in(". 1001 ack 1"), "");
    EXPECT_EQ(wait(1s), "+1000 . 0 ack 1");
    EXPECT_EQ(in("P. 1:1001 ack 1"), ". 1 ack 1001");
    EXPECT_EQ(wait(200s), "");
    EXPECT_EQ(state(), "ESTABLISHED");
}

TEST_F(TcpStaleLog, AGapThatStaysLongerThanAnyTimerIsReset) {
    establish();
    take_over();
    EXPECT_EQ(answer_until_reset(". 1001 ack 1", "R 1"), 130s);
    EXPECT_EQ(connection().failure(), Failure::beyond_log);
}

TEST_F(TcpStaleLog, AGapIsResetSoonerOnceAnotherConnectionHasProvedTheLogStale) {
    establish();
    const auto first = std::pair(flow, our_start);
    next_client();
    establish();
    take_over_after(1s);
    EXPECT_EQ(in(". 1 ack 501"), "R 501");
    std::tie(flow, our_start) = first;
    // The outage, and a timeout of 300 ms that has doubled three times.
    EXPECT_EQ(answer_until_reset(". 1001 ack 1", "R 1"), 4s);
}

TEST_F(TcpStaleLog, AGapBehindOurOwnClosedWindowIsNotHeldAgainstThePeer) {
    config.receive_buffer = 4000;
    establish();
    in(". 1:3501 ack 1");
    take_over();
    for (int second = 0; second < 200; ++second) {
        ASSERT_EQ(in(". 4001 ack 1"), "");
        wait(1s);
    }
    EXPECT_EQ(state(), "ESTABLISHED");
}

TEST_F(TcpSnooped, DataIsAcknowledgedAtOnceButIsNoAnswer) {
    establish();
    take_over();
    EXPECT_EQ(snooped({". 1:1001 ack 1", "P. 1001:1101 ack 1"}), ". 1 ack 1101");
    EXPECT_EQ(read(1100), "");
    EXPECT_EQ(write(100), "");
    EXPECT_EQ(in(". 1101 ack 1"), "P. 1:101 ack 1101");
}

TEST_F(TcpSnooped, AnAckDoesNotTimeThePath) {
    establish("ts 1");
    write(1000);
    const Duration before = connection().sender().round_trip().smoothed();
    take_over_after(3s);
    snooped({". 1 ack 1001 ts 2"});
    EXPECT_EQ(connection().sender().outstanding(), 0);
    EXPECT_EQ(connection().sender().round_trip().smoothed(), before);
}

TEST_F(TcpSnooped, OldSegmentsShareOneAckAndLeaveTheLimitOnChallenges) {
    establish("ts 100");
    take_over();
    EXPECT_EQ(snooped(std::vector<std::string>(20, ". 1 ack 1 ts 50")), ". 1 ack 1");
    EXPECT_EQ(counters().challenge_acks, 0);
}

TEST_F(TcpSnooped, TheEndOfAHandshakeIsAcceptedAndThenProbed) {
    in("S 0");
    take_over_after(50ms);
    EXPECT_EQ(snooped({". 1 ack 1"}), ". 1 ack 1, . 0 ack 1");
    EXPECT_EQ(write(100), "");
    EXPECT_EQ(in(". 1 ack 1"), "P. 1:101 ack 1");
}

TEST_F(TcpSnooped, ACookieOpensNothingUntilTheClientRepeatsIt) {
    config.max_half_open = 0;
    in("S 0");
    EXPECT_EQ(snooped({". 1:4 ack 1"}), "");
    EXPECT_EQ(stack().open_count(), 0);
    EXPECT_EQ(in(". 1:4 ack 1"), ". 1 ack 4");
}

TEST_F(TcpSnooped, AnAckBeyondTheLogStillResets) {
    establish();
    take_over();
    EXPECT_EQ(snooped({". 1 ack 501"}), "R 501");
}

}  // namespace
}  // namespace pawl::tcp
