#include "lib/middlebox/tcp_tracker.hh"
#include "lib/middlebox/deadline.hh"

#include <gtest/gtest.h>

#include "tests/unit/transit_packets.hh"

namespace pawl::transit {
namespace {

using namespace middlebox;
using enum TcpPhase;

class TcpTrackerTest : public testing::Test {
  protected:
    TcpPhase out(uint8_t flags) { return observe(flags, false); }
    TcpPhase back(uint8_t flags) { return observe(flags, true); }
    void open() {
        EXPECT_EQ(out(syn), opening);
        EXPECT_EQ(back(syn | ack), opening);
        EXPECT_EQ(out(ack), established);
    }

  private:
    TcpPhase observe(uint8_t flags, bool reply) {
        tracker_.observe(flags, reply);
        return tracker_.phase();
    }

    TcpTracker tracker_;
};

TEST_F(TcpTrackerTest, FollowsAConnectionToItsClose) {
    open();
    EXPECT_EQ(back(fin | ack), half_closed);
    EXPECT_EQ(back(fin | ack), half_closed);
    EXPECT_EQ(out(ack), half_closed);
    EXPECT_EQ(out(fin | ack), closed);
    EXPECT_EQ(back(ack), closed);
    EXPECT_EQ(back(rst), closed);
}

TEST_F(TcpTrackerTest, FollowsASimultaneousOpen) {
    EXPECT_EQ(out(syn), opening);
    EXPECT_EQ(back(syn), opening);
    EXPECT_EQ(out(syn | ack), opening);
    EXPECT_EQ(back(syn | ack), established);
}

TEST_F(TcpTrackerTest, OneSideAloneEstablishesNothing) {
    EXPECT_EQ(out(syn), opening);
    EXPECT_EQ(out(ack), opening);
    EXPECT_EQ(back(rst | ack), reset);
    EXPECT_EQ(out(ack), opening);
}

TEST_F(TcpTrackerTest, SurvivesAStrayResetAndAStraySyn) {
    open();
    EXPECT_EQ(back(syn), established);
    EXPECT_EQ(back(rst), reset);
    EXPECT_EQ(out(ack), established);
}

TEST_F(TcpTrackerTest, ANewSynReusesTheTuple) {
    open();
    out(rst);
    open();
    out(fin | ack);
    back(fin | ack);
    open();
    EXPECT_EQ(out(fin | ack), half_closed);
    // The old FIN must not count towards closing the next connection.
    out(syn);
    EXPECT_EQ(back(fin | ack), half_closed);
}

TEST(Deadline, IsNeverEarlyAndSeldomChanges) {
    for (const uint32_t timeout : {1U, 7U, 60U, 7440U}) {
        uint32_t deadline = 0;
        uint32_t changes = 0;
        for (uint32_t now = 0; now < timeout * 10; ++now) {
            const uint32_t renewed = renewed_deadline(deadline, now, timeout);
            changes += renewed != deadline ? 1 : 0;
            deadline = renewed;
            ASSERT_FALSE(has_expired(deadline, now + timeout));
            ASSERT_TRUE(has_expired(deadline, now + timeout + timeout / 8 + 1));
        }
        EXPECT_LE(changes, 90U);
    }
}

TEST(Deadline, ShortensAtOnceAndDoesNotWrap) {
    EXPECT_EQ(renewed_deadline(9000, 100, 80), 190U);
    EXPECT_EQ(renewed_deadline(0, 100, UINT32_MAX), UINT32_MAX);
}

}  // namespace
}  // namespace pawl::transit
