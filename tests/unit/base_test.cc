#include <gtest/gtest.h>

#include <deque>

#include "lib/base/slab.hh"
#include "lib/base/timer_wheel.hh"
#include "tests/sim/random.hh"

namespace pawl {
namespace {

std::vector<uint8_t> contents(const ByteQueue& queue, size_t offset = 0) {
    std::vector<uint8_t> bytes(queue.size() - offset);
    queue.copy_out(offset, bytes);
    return bytes;
}

TEST(ByteQueue, BehavesAsAPlainQueueOfBytes) {
    sim::Random random(1);
    std::array<ByteQueue, 2> queues;
    std::array<std::deque<uint8_t>, 2> models;
    for (int round = 0; round < 3000; ++round) {
        const size_t which = random.between(0, 1);
        ByteQueue& queue = queues[which];
        auto& model = models[which];
        const auto count = static_cast<std::ptrdiff_t>(random.between(0, model.size()));
        if (random.percent(50)) {
            std::vector<uint8_t> bytes(random.between(0, random.pick({3, 500, 5000})));
            for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random.next());
            random.percent(50) ? queue.append(bytes) : queue.append(Slice::copy_of(bytes, 1000));
            model.insert(model.end(), bytes.begin(), bytes.end());
        } else {
            if (random.percent(50)) {
                queue.move_to(queues[1 - which], count);
                std::copy_n(model.begin(), count, std::back_inserter(models[1 - which]));
            } else {
                queue.drop_front(count);
            }
            model.erase(model.begin(), model.begin() + count);
        }
        const auto offset = static_cast<std::ptrdiff_t>(random.between(0, model.size()));
        ASSERT_EQ(contents(queue, offset), std::vector(model.begin() + offset, model.end()));
    }
}

TEST(ByteQueue, SharesALargeSliceAndCopiesASmallOne) {
    const std::vector<uint8_t> buffer(65536, 7);
    const auto kept = [&](size_t size) {
        bool released = false;
        const auto release = [](void* flag) { *static_cast<bool*>(flag) = true; };
        ByteQueue queue;
        queue.append(Slice::borrow(Bytes(buffer).first(size), buffer.size(), release, &released));
        return !released;
    };
    EXPECT_TRUE(kept(60000));
    EXPECT_FALSE(kept(2000));
}

TEST(TimerWheel, ExpiresWhatASortedListWould) {
    sim::Random random(2);
    TimerWheel wheel;
    std::map<TimerWheel::Id, Time> model;
    Time now{};
    for (int round = 0; round < 20000; ++round) {
        const auto span = random.pick<Duration>({1ms, 100ms, 10s, 50h});
        const auto id = static_cast<TimerWheel::Id>(random.between(0, 50));
        model[id] = random.percent(10) ? never : now + random.between(0us, span) - 1ms;
        wheel.set(id, model[id]);

        const Time advised = wheel.next_deadline();
        const Time before = std::exchange(now, now + random.between(0us, span / 10));
        std::vector<TimerWheel::Id> due;
        for (auto& [timer, deadline] : model) {
            if (deadline == never) continue;
            const Time tick = std::chrono::ceil<std::chrono::milliseconds>(deadline);
            ASSERT_LE(advised, std::max(tick, before));
            if (tick > now) continue;
            due.push_back(timer);
            deadline = never;
        }
        ASSERT_EQ(wheel.expire(now), due);
        ASSERT_GT(wheel.next_deadline(), now);
    }
}

struct Sample {
    uint16_t number = 0;
    bool flag = false;
    Time time{};
    std::optional<std::string> text{};
    std::map<uint8_t, int32_t> table{};

    bool operator==(const Sample&) const = default;
    void fields(auto& archive) { archive(number, flag, time, text, table); }
};

const Sample sample{0x0102, true, Time(3us), "ab", {{4, -1}}};
const std::vector<uint8_t> sample_bytes = {1, 2, 1,   0,   0, 0, 0, 0, 0, 0,   3,   1,   0,  0,
                                           0, 2, 'a', 'b', 0, 0, 0, 1, 4, 255, 255, 255, 255};

TEST(Archive, WritesAndReadsTheDocumentedBytes) {
    Writer out;
    out(sample);
    EXPECT_EQ(std::vector(out.bytes().begin(), out.bytes().end()), sample_bytes);
    EXPECT_EQ(Reader(sample_bytes).read<Sample>(), sample);
}

TEST(Archive, RefusesDataThatEndsEarly) {
    for (size_t size = 0; size < sample_bytes.size(); ++size) {
        EXPECT_THROW(Reader(Bytes(sample_bytes).first(size)).read<Sample>(), DecodeError);
    }
    const std::vector<uint8_t> huge_count = {255, 255, 255, 255, 0};
    EXPECT_THROW(Reader(huge_count).read<std::vector<uint64_t>>(), DecodeError);
}

TEST(Slab, GivesOutTheSameIdsAfterARestore) {
    Slab<uint32_t> slab;
    for (uint32_t i = 0; i < 6; ++i) slab[slab.create()] = 10 * i;
    for (const uint32_t id : {4, 1, 3}) slab.erase(id);
    Writer out;
    slab.save(out, [&](uint32_t value) { out(value); });

    Slab<uint32_t> copy;
    Reader in(out.bytes());
    copy.restore(in, [&](uint32_t, uint32_t& value) { in(value); });
    EXPECT_EQ(copy[5], 50U);
    EXPECT_EQ(copy.find(4), nullptr);
    for (int i = 0; i < 5; ++i) EXPECT_EQ(copy.create(), slab.create());
}

}  // namespace
}  // namespace pawl
