// The snapshots of every version: they load, their connections go on, and damage is refused.

#include "tests/unit/snapshot_sample.hh"

#include <fmt/core.h>

#include <fstream>

#include "lib/hatcp/snapshot_format.hh"
#include "tests/sim/random.hh"

namespace pawl::hatcp {
namespace {

using tcp::State;

const Proxy& proxy_of(const Shard& shard) {
    return dynamic_cast<const Proxy&>(shard.sessions().function(0));
}

class SnapshotSample : public testing::TestWithParam<uint32_t> {
  protected:
    Rig loaded(Bytes snapshot) const {
        Rig rig(config);
        sample.set_scene(rig);
        rig.shards[0] = std::make_unique<Shard>(config, snapshot);
        return rig;
    }
    // All of a version 1, or the records in a later sample's one block.
    Snapshot contents() const {
        if (GetParam() == 1) return sample.snapshot;
        return Reader(Bytes(sample.snapshot).subspan(snapshot_preamble_size)).read<Snapshot>();
    }
    bool loads_and_runs(Bytes bytes, bool takeover) const {
        Writer sealed;
        if (GetParam() > 1) {
            sealed(snapshot_magic, GetParam(), static_cast<uint32_t>(bytes.size()));
            sealed.put_raw(bytes);
            sealed(fast_hash(bytes, 0));
            bytes = sealed.bytes();
        }
        try {
            Rig rig = loaded(bytes);
            rig.next.takeover = takeover;
            rig.peers.wind_up(100);
            for (const Duration pause : {1ms, 1ms, 300ms, 1ms, 1ms, 2000ms, 1ms, 1'000'000ms}) {
                rig.step(pause);
            }
            return true;
        } catch (const DecodeError&) {
            return false;
        }
    }

    const Sample sample = Sample::of_version(GetParam());
    const ShardConfig config = Sample::config_of(GetParam());
};

INSTANTIATE_TEST_SUITE_P(Version, SnapshotSample,
                         testing::Range(oldest_snapshot_version, snapshot_version + 1),
                         testing::PrintToStringParamName());

TEST_P(SnapshotSample, LoadsWhole) {
    ASSERT_EQ(load<uint32_t>(sample.snapshot, 4), GetParam());
    Rig rig = loaded(sample.snapshot);
    const tcp::Stack& stack = rig.shard().stack();
    for (uint8_t state = 1; State{state} <= State::time_wait; ++state) {
        EXPECT_GT(stack.count(State{state}), 0) << to_string(State{state});
    }
    const acceltcp::Accelerator& accelerator = rig.shard().accelerator();
    EXPECT_EQ(accelerator.splices().size(), GetParam() < 4 ? 0 : 1);
    EXPECT_EQ(accelerator.light_flows().flows().size(), GetParam() < 4 ? 0 : 2);
    size_t to_send = 0;
    size_t out_of_order = 0;
    for (tcp::Stack::Id id = 0; id < stack.id_limit(); ++id) {
        if (!stack.exists(id)) continue;
        to_send += stack.connection(id).sender().queue().size();
        out_of_order += stack.connection(id).receiver().buffered();
    }
    EXPECT_EQ(to_send, 400 + 500 + 200 + 100 + 250);
    EXPECT_EQ(out_of_order, 250);
    EXPECT_EQ(rig.shard().now(), rig.now);
    EXPECT_EQ(rig.shard().counters().tcp.accepted, rig.peers.conversations() - 1);
    EXPECT_EQ(proxy_of(rig.shard()).backend(), second_backend);
    EXPECT_EQ(proxy_of(rig.shard()).counters().sessions, 10);
}

TEST_P(SnapshotSample, ContinuesEveryConnection) {
    EXPECT_TRUE(loaded(sample.snapshot).completes());
}

TEST_P(SnapshotSample, ContinuesEveryConnectionAfterATakeover) {
    Rig rig = loaded(sample.snapshot);
    rig.now += 100ms;
    rig.next.takeover = true;
    EXPECT_TRUE(rig.completes());
}

TEST_P(SnapshotSample, ContinuesOnceSavedInThePresentVersion) {
    Rig rig = loaded(sample.snapshot);
    rig.hand_over(config);
    EXPECT_TRUE(rig.completes());
}

TEST_P(SnapshotSample, IsRefusedIfShorterOrLonger) {
    for (size_t size = 0; size < sample.snapshot.size(); ++size) {
        ASSERT_TRUE(refusal(config, Bytes(sample.snapshot).first(size))
                        .starts_with("the snapshot is damaged"))
            << size;
    }
    Snapshot longer = sample.snapshot;
    longer.push_back(0);
    EXPECT_TRUE(refusal(config, longer).ends_with("bytes are left over"));
}

// Version 1 has no checksum, and a later one is given a true one here. So some of this damage
// loads, and the shard must then bear traffic and all its timers.
TEST_P(SnapshotSample, NoFlippedBitsCrash) {
    sim::Random random(GetParam());
    constexpr size_t trials = 500;
    size_t refused = 0;
    for (size_t trial = 0; trial < trials; ++trial) {
        Snapshot bytes = contents();
        for (int left = random.pick({1, 1, 3}); left > 0; --left) {
            bytes[random.next() % bytes.size()] ^= random.pick({1, 2, 0x80, 0xff});
        }
        if (!loads_and_runs(bytes, random.percent(50))) ++refused;
    }
    EXPECT_GT(refused, trials / 10);
    EXPECT_LT(refused, trials);
}

// At each place in the shard's own fields and in the first connections.
TEST_P(SnapshotSample, NoExtremeNumberCrashes) {
    constexpr size_t places = 1500;
    const Snapshot whole = contents();
    size_t refused = 0;
    for (size_t at = 0; at < places; ++at) {
        Snapshot bytes = whole;
        store<uint64_t>(bytes, at, INT64_MAX);
        if (!loads_and_runs(bytes, at % 2 == 0)) ++refused;
    }
    EXPECT_GT(refused, places / 10);
    EXPECT_LT(refused, places);
}

TEST(SnapshotFormat, AChangeToAnyByteIsRefused) {
    const ShardConfig config = offloading_config();
    Snapshot bytes = Sample::of_version(snapshot_version).snapshot;
    for (size_t at = 0; at < bytes.size(); ++at) {
        bytes[at] ^= 1 << at % 8;
        ASSERT_NE(refusal(config, bytes), "") << at;
        bytes[at] ^= 1 << at % 8;
    }
    EXPECT_EQ(refusal(config, bytes), "");
}

TEST(SnapshotFormat, AnUnknownVersionIsRefusedByName) {
    Snapshot bytes = Sample::of_version(snapshot_version).snapshot;
    for (const uint32_t version : {0U, snapshot_version + 1}) {
        store<uint32_t>(bytes, 4, version);
        EXPECT_EQ(
            refusal(dual_stack_config(), bytes),
            fmt::format("the snapshot is of version {}, and this build reads versions 1 to {}",
                        version, snapshot_version));
    }
    bytes[0] = 'p';
    EXPECT_EQ(refusal(dual_stack_config(), bytes), "not a snapshot");
}

TEST(SnapshotFormat, HasTheDocumentedBlocksAndRecords) {
    Rig rig;
    for (int left = 300; left > 0; --left) rig.peers.connect(front, 100);
    rig.run(10ms);
    const Snapshot snapshot = snapshot_of(rig.shard());
    ASSERT_GT(snapshot.size(), 3 * max_block_size);

    EXPECT_EQ(std::string(&snapshot[0], &snapshot[4]), "PAWL");
    Writer stream;
    uint64_t checksum = 0;
    for (size_t at = 8; at < snapshot.size();) {
        const Bytes body = Bytes(snapshot).subspan(at + 4, load<uint32_t>(snapshot, at));
        at += 4 + body.size() + 8;
        EXPECT_LE(body.size(), 65'524);
        checksum = fast_hash(body, checksum);
        ASSERT_EQ(load<uint64_t>(snapshot, at - 8), checksum);
        stream.put_raw(body);
    }
    std::map<int, int> kinds;
    Reader records(stream.bytes());
    while (!kinds.contains(7)) {
        ++kinds[records.read<uint8_t>()];
        const auto fields = records.read<uint32_t>();
        records.take(fields + records.read<uint32_t>());
    }
    records.expect_end();
    EXPECT_EQ(kinds, (std::map<int, int>{{1, 1}, {2, 1}, {3, 600}, {5, 300}, {7, 1}}));
}

TEST(SnapshotFormat, TheWriterStillWritesItsSample) {
    const Snapshot kept = Sample::of_version(snapshot_version).snapshot;
    EXPECT_TRUE(snapshot_of(Shard(offloading_config(), kept)) == kept)
        << "the format has changed: raise snapshot_version, as docs/snapshots.md describes";
}

// Loading and saving again cannot show two fields that have changed places, but this can.
TEST(SnapshotFormat, TheSameTrafficStillMakesTheSample) {
    Rig rig(offloading_config());
    rig.peers.connect(front_v6(), 300);
    rig.peers.connect(offloading_front, 300);
    const uint16_t ends = rig.peers.connect(offloading_front, 300);
    rig.run(20ms);
    rig.peers.client(ends).closed = true;
    rig.run(20ms);
    reach_every_state(rig);
    const Sample fresh = Sample::taken_from(rig);
    if (const char* path = std::getenv("PAWL_WRITE_SAMPLE")) std::ofstream(path) << fresh.text();

    const Sample kept = Sample::of_version(snapshot_version);
    EXPECT_TRUE(fresh.behaviour == kept.behaviour && fresh.snapshot == kept.snapshot)
        << "the format or the behaviour has changed: raise its version and write the sample "
           "again, as docs/snapshots.md describes";
}

}  // namespace
}  // namespace pawl::hatcp
