// The congestion window and the round-trip estimate, against their RFCs' formulas.

#include <cmath>

#include "tests/unit/tcp_fixture.hh"

namespace pawl::tcp {
namespace {

constexpr uint32_t mss = 1000;

Congestion after_loss_at(uint32_t segments, CongestionControl algorithm) {
    Congestion congestion;
    congestion.start(algorithm, mss);
    congestion.grow(segments * mss - congestion.window(), {}, 1ms);
    congestion.on_loss(congestion.window());
    return congestion;
}

// Acknowledges one window, spread over a round trip.
void run_round(Congestion& congestion, Time& now, Duration rtt) {
    const uint32_t acks = congestion.window() / mss;
    for (uint32_t ack = 0; ack < acks; ++ack) congestion.grow(mss, now + rtt * ack / acks, rtt);
    now += rtt;
}

TEST(TcpCongestion, CubicFollowsTheCurve) {
    Congestion congestion = after_loss_at(1000, CongestionControl::cubic);
    EXPECT_EQ(congestion.window(), 700 * mss);
    const double k = std::cbrt(300 / 0.4);
    Time now{};
    for (int round = 1; round <= 200; ++round) {
        run_round(congestion, now, 100ms);
        const double curve = 0.4 * std::pow(round / 10.0 - k, 3) + 1000;  // RFC 9438 4.2
        ASSERT_NEAR(congestion.window() / double{mss}, curve, curve / 100) << round;
    }
}

TEST(TcpCongestion, CubicKeepsUpWithRenoOnShortPaths) {
    Congestion congestion = after_loss_at(100, CongestionControl::cubic);
    Time now{};
    for (int round = 0; round < 34; ++round) run_round(congestion, now, 1ms);
    EXPECT_NEAR(congestion.window(), (70 + 34 * 9 / 17.0) * mss, mss);
}

TEST(TcpCongestion, NewRenoAddsASegmentEachRound) {
    Congestion congestion = after_loss_at(100, CongestionControl::new_reno);
    Time now{};
    for (int round = 0; round < 20; ++round) run_round(congestion, now, 100ms);
    EXPECT_NEAR(congestion.window(), 70 * mss, mss);
}

TEST(TcpRoundTrip, FollowsRfc6298) {
    RoundTrip round_trip;
    EXPECT_EQ(to_milliseconds(round_trip.timeout()), 1000);
    round_trip.sample(800ms);
    EXPECT_EQ(to_milliseconds(round_trip.timeout()), 800 + 4 * 400);
    round_trip.sample(1600ms);
    EXPECT_EQ(to_milliseconds(round_trip.timeout()), 900 + 4 * 500);
    EXPECT_EQ(to_milliseconds(round_trip.timeout(5)), 60'000);
}

class TcpHyStart : public TcpTest {
  protected:
    void SetUp() override {
        config.mss = 100;
        establish("wscale 4");
        write(200'000);
    }

    // Acknowledges the flight in ten parts, and returns the window's growth in percent.
    uint32_t growth(Duration rtt) {
        const uint32_t before = congestion_window();
        const uint32_t flight = connection().sender().outstanding();
        wait(rtt);
        for (int part = 0; part < 10; ++part) {
            acknowledged_ += flight / 10;
            in(". 1 ack " + std::to_string(acknowledged_));
        }
        return (congestion_window() - before) * 100 / before;
    }

  private:
    uint32_t acknowledged_ = 1;
};

TEST_F(TcpHyStart, ARisingRoundTripSlowsAndThenEndsSlowStart) {
    EXPECT_EQ(growth(100ms), 100);
    EXPECT_EQ(growth(112ms), 100);  // Less than an eighth more.
    EXPECT_EQ(growth(130ms), 77);   // The eighth ACK shows it.
    for (int round = 0; round < 4; ++round) EXPECT_NEAR(growth(130ms), 25, 1);
    EXPECT_LT(growth(130ms), 2);
    EXPECT_EQ(counters().retransmits, 0);
}

TEST_F(TcpHyStart, JitterDoesNotEndSlowStart) {
    growth(100ms);
    EXPECT_EQ(growth(130ms), 77);
    growth(100ms);
    EXPECT_NEAR(growth(100ms), 100, 2);
}

}  // namespace
}  // namespace pawl::tcp
