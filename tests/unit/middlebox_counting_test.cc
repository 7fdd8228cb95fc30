#include "lib/middlebox/flow_meter.hh"
#include "lib/middlebox/generator.hh"
#include "lib/middlebox/rate_meter.hh"
#include "tests/unit/state_fixture.hh"

namespace pawl::middlebox {
namespace {

using state::Transaction;

// Measures a transaction's log.
struct LogSize final : state::CommitLog {
    std::optional<uint64_t> append(Bytes writes, state::UndoLog&) override {
        bytes = writes.size();
        values = 0;
        while (const auto write = state::Write::parse(writes)) {
            values += write->value.size();
            writes = writes.subspan(write->size());
        }
        return 1;
    }
    void observe(uint64_t) override { bytes = values = 0; }

    size_t bytes = 0;
    size_t values = 0;
};

class Counting : public state::StateTest {
  protected:
    void one_packet_on_each(unsigned threads, const Totals& totals) {
        for (unsigned thread = 0; thread < threads; ++thread) {
            Transaction own(thread);
            own.run(store, now, &log, [&] { totals.add_packet(own, 100); });
        }
    }
    bool add(const char* source, uint16_t port, size_t bytes) {
        std::array<uint8_t, 4> ports = {0, 0, 0, 53};
        pawl::store<uint16_t>(ports, 0, port);
        IpView ip;
        ip.source = IpAddress::parse(source).value();
        ip.version = ip.source.is_v4() ? 4 : 6;
        ip.destination = IpAddress::parse(ip.version == 4 ? "10.0.0.9" : "2001:db8::9").value();
        ip.protocol = IpView::udp;
        ip.transport = ports;
        bool added = false;
        commit([&] { added = flows.add_packet(transaction, ip, bytes); });
        return added;
    }
    void sweep() {
        state::LocalUpkeep access = upkeep();
        for (size_t step = 0; step < state::partition_count; ++step) flows.expire(access);
    }

    LogSize log;
    FlowMeter flows{"flows", {.capacity = 3, .timeout = 10s}};
};

TEST_F(Counting, TotalsOutliveAChangeOfThreadsAndSharing) {
    const Totals before("totals", {2});
    one_packet_on_each(8, before);
    EXPECT_EQ(before.variables(store), 4);
    EXPECT_EQ(log.bytes, state::Write::header_size + 1 + 16);

    const Totals after("totals", {8});
    one_packet_on_each(3, after);
    EXPECT_EQ(after.sum(store), (Volume{11, 1100}));
    state::LocalUpkeep access = upkeep();
    EXPECT_TRUE(after.reset(access));
    EXPECT_EQ(after.sum(store), Volume());
}

TEST_F(Counting, FlowsAreListedByTheirBytes) {
    add("10.0.0.1", 1, 100);
    add("10.0.0.1", 2, 150);
    add("2001:db8::1", 1, 170);
    add("10.0.0.1", 1, 100);
    const auto largest = flows.largest(store, 2);
    ASSERT_EQ(largest.size(), 2);
    EXPECT_EQ(largest[0].source.to_string(), "10.0.0.1:1");
    EXPECT_EQ(largest[0].volume, (Volume{2, 200}));
    EXPECT_EQ(largest[1].destination.to_string(), "[2001:db8::9]:53");
    EXPECT_EQ(flows.size(store), 3);
}

TEST_F(Counting, AFullFlowTableHasRoomAgainOnceIdleFlowsExpire) {
    for (const uint16_t port : {1, 2, 3}) EXPECT_TRUE(add("10.0.0.1", port, 100));
    EXPECT_FALSE(add("10.0.0.1", 4, 100));
    EXPECT_TRUE(add("2001:db8::1", 1, 100));
    now += 9s;
    EXPECT_TRUE(add("10.0.0.1", 1, 100));
    now += 1s;
    sweep();
    EXPECT_EQ(flows.size(store), 1);
    EXPECT_TRUE(add("10.0.0.1", 4, 100));
}

TEST_F(Counting, AFlowThatReturnsAfterItsTimeoutStartsFromZero) {
    add("10.0.0.1", 1, 100);
    now += 10s;
    add("10.0.0.1", 1, 60);
    EXPECT_EQ(flows.largest(store, 1).at(0).volume, (Volume{1, 60}));
}

TEST_F(Counting, TheGeneratorWritesItsWholeSizeForEveryPacket) {
    for (const size_t size : {8, 9, 256, 1024, 1025, 2048, 5000, 65536}) {
        const Generator generator(std::to_string(size), size, {});
        for (int packet = 0; packet < 260; ++packet) {
            commit([&] { generator.write(transaction); }, &log);
            ASSERT_EQ(log.values, size);
        }
        EXPECT_EQ(generator.count(store), 260);
    }
}

TEST(RateMeter, FollowsTrafficButNotRecoveriesOrResets) {
    RateMeter meter;
    Time now{};
    uint64_t total = 1'000'000;
    meter.sample(total, now);
    EXPECT_EQ(meter.per_second(now), 0);
    for (int step = 0; step < 60; ++step) meter.sample(total += 50, now += 50ms);
    EXPECT_NEAR(meter.per_second(now), 1000, 1);
    EXPECT_EQ(meter.per_second(now + 3s), 0);
    meter.sample(0, now += 50ms);
    EXPECT_EQ(meter.per_second(now), 0);
}

}  // namespace
}  // namespace pawl::middlebox
