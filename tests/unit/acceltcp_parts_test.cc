#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "lib/acceltcp/bitmap_wheel.hh"
#include "lib/acceltcp/cookie.hh"
#include "tests/sim/random.hh"

namespace pawl::acceltcp {
namespace {

TEST(Cookie, WithoutTimestampsItIsGoodOnlyAtTheStartOfTheStream) {
    using Kind = CookieKeys::Verdict::Kind;
    const CookieKeys keys({}, Secret({1}), Time());
    const Flow flow{{IpAddress::v4(0x0a000064), 80}, {IpAddress::v4(0x0a000014), 8080}};
    const TcpHeader answer =
        make_cookie({}, keys.current(), flow, {.sequence = Seq(77), .mss = 1400});
    const auto check = [&](uint32_t sent, uint32_t received) {
        return keys.check(flow, {.sequence = answer.acknowledgment + sent,
                                 .acknowledgment = answer.sequence + 1 + received});
    };
    EXPECT_EQ(check(0, 0).kind, Kind::first);
    EXPECT_EQ(check(0, 0).agreement.peer_mss, 1200);
    EXPECT_EQ(check(100, 0).kind, Kind::later);
    for (uint32_t both = 1; both < 10'000; ++both) ASSERT_NE(check(both, both).kind, Kind::first);
}

TEST(BitmapWheel, ItExpiresExactlyWhatIsDue) {
    sim::Random random(1);
    BitmapWheel wheel(16ms);
    std::map<uint32_t, Time> deadlines;
    Time now{};
    for (int step = 0; step < 20'000; ++step) {
        now += random.between(0us, random.pick<Duration>({1ms, 30ms, 30ms, 3s}));
        std::vector<uint32_t> due;
        std::vector<uint32_t> expected;
        wheel.expire(now, due);
        std::ranges::sort(due);
        Time first = never;
        for (const auto& [id, deadline] : deadlines) {
            if (deadline <= now) expected.push_back(id);
            if (deadline > now) first = std::min(first, deadline);
        }
        ASSERT_EQ(due, expected);
        ASSERT_EQ(wheel.next_deadline(), first);
        for (const uint32_t id : due) deadlines.erase(id);

        const auto id = static_cast<uint32_t>(random.between(0, 200));
        if (const auto old = deadlines.extract(id)) wheel.remove(id, old.mapped());
        const Time deadline = wheel.round_up(now + random.between(1us, 1100ms));
        if (!wheel.reaches(deadline)) continue;
        wheel.add(id, deadline);
        deadlines[id] = deadline;
    }
}

}  // namespace
}  // namespace pawl::acceltcp
