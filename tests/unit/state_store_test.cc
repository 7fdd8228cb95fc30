#include <map>

#include "tests/sim/random.hh"
#include "tests/unit/state_fixture.hh"

namespace pawl::state {
namespace {

using Model = std::map<uint32_t, uint64_t>;

Model contents(const RecordMap& map) {
    Model all;
    map.for_each([&](Bytes key, Bytes value) {
        EXPECT_TRUE(all.emplace(from_bytes<uint32_t>(key), from_bytes<uint64_t>(value)).second);
    });
    return all;
}

// Few keys keep the map small, so that runs often wrap round its end.
TEST(RecordMap, BehavesAsAPlainMap) {
    for (uint64_t seed = 0; seed < 60; ++seed) {
        SCOPED_TRACE(seed);
        sim::Random random(seed);
        const uint32_t keys = random.pick({3, 12, 50, 700});
        RecordMap map(Table<uint32_t, uint64_t>("map", 0).id(), seed);
        Model model;
        for (int round = 0; round < 3000; ++round) {
            const uint32_t key = random.between(0, keys);
            const HashedKey hashed(bytes_of(key), seed);
            uint8_t* value = map.find(hashed);
            ASSERT_EQ(value != nullptr, model.contains(key));
            if (value != nullptr) {
                ASSERT_EQ(from_bytes<uint64_t>({value, 8}), model[key]);
            }
            if (random.percent(round < 1500 ? 75 : 30)) {
                model[key] = random.next();
                std::memcpy(value != nullptr ? value : map.insert(hashed), &model[key], 8);
            } else if (value != nullptr) {
                map.erase(value);
                model.erase(key);
            }
            if (round % 997 == 0) map.reserve(random.between(0, keys));
            ASSERT_EQ(map.size(), model.size());
        }
        EXPECT_EQ(contents(map), model);
    }
}

TEST(RecordMap, StaysMoreThanHalfFullAsItGrows) {
    RecordMap map(Table<uint32_t, uint64_t>("map", 0).id(), 1);
    for (uint32_t key = 1; key <= 20'000; ++key) {
        map.insert({bytes_of(key), 1});
        if (key < 100) continue;
        const double fill = key * (1.0 + 4 + 8) / static_cast<double>(map.memory());
        ASSERT_GT(fill, 0.52) << key;
        ASSERT_LE(fill, 0.8) << key;
    }
}

TEST(Table, RefusesSizesBeyondTheLimits) {
    EXPECT_THROW(RawTable("t", 0, 1, 1), std::invalid_argument);
    EXPECT_THROW(RawTable("t", TableId::max_key_size + 1, 1, 1), std::invalid_argument);
    EXPECT_THROW(RawTable("t", 1, TableId::max_value_size + 1, 1), std::invalid_argument);
    const TableId largest = RawTable("t", TableId::max_key_size, TableId::max_value_size, 1).id();
    EXPECT_EQ(largest.key_size(), TableId::max_key_size);
    EXPECT_EQ(largest.value_size(), TableId::max_value_size);
}

class Stores : public StateTest {
  protected:
    std::vector<uint8_t> saved(size_t partition) {
        Writer out;
        store.save_partition(partition, out);
        return {out.bytes().begin(), out.bytes().end()};
    }
    static void restore(Store& target, size_t partition, Bytes bytes) {
        Reader in(bytes);
        target.restore_partition(partition, in);
        in.expect_end();
    }
    void fill(uint32_t count) {
        for (uint32_t key = 0; key < count; ++key) {
            put(key, key * 3);
            commit([&] { transaction.put_raw(set, bytes_of(key), {}); });
        }
    }

    RawTable set{"set", 4, 0, 100'000};
    Store copy{seed};
};

TEST_F(Stores, ATableIsKnownByItsNameAndSizes) {
    put(1, 10);
    commit([&] {
        EXPECT_EQ(transaction.get(Table<uint32_t, uint64_t>("table", 1), 1), 10);
        EXPECT_FALSE(transaction.get(Table<uint32_t, uint64_t>("other", 1), 1));
        EXPECT_FALSE(transaction.get(Table<uint32_t, uint32_t>("table", 1), 1));
    });
}

TEST_F(Stores, TheDigestDependsOnlyOnTheContents) {
    for (uint32_t key = 0; key < 3000; ++key) put(key, key);
    for (uint32_t key = 1000; key < 3000; ++key) commit([&] { transaction.erase(table, key); });
    for (uint32_t key = 1000; key-- > 0;) {
        transaction.run(copy, now, nullptr, [&] { transaction.put(table, key, key); });
    }
    EXPECT_EQ(store.digest(), copy.digest());
    put(1, 2);
    put(2, 1);
    EXPECT_NE(store.digest(), copy.digest());
}

TEST_F(Stores, ARestoredCopyHoldsTheSameRecords) {
    fill(5000);
    for (size_t index = 0; index < partition_count; ++index) restore(copy, index, saved(index));
    EXPECT_EQ(copy.digest(), store.digest());
    EXPECT_EQ(copy.size(table), 5000);
    EXPECT_EQ(copy.records(), 10'000);
    EXPECT_LE(copy.memory(), store.memory());
    for (uint32_t key = 0; key < 5000; ++key) {
        transaction.run(copy, now, nullptr, [&] {
            EXPECT_EQ(transaction.get(table, key), key * 3);
            EXPECT_TRUE(transaction.get_raw(set, bytes_of(key)));
        });
    }
}

TEST_F(Stores, EveryTruncationIsRefused) {
    fill(2000);
    const std::vector<uint8_t> whole = saved(0);
    ASSERT_GT(whole.size(), 50);
    for (size_t size = 0; size < whole.size(); ++size) {
        Store target(seed);
        EXPECT_THROW(restore(target, 0, Bytes(whole).first(size)), DecodeError) << size;
    }
}

TEST_F(Stores, MisplacedAndRepeatedRecordsAreRefused) {
    fill(2000);
    EXPECT_THROW(restore(copy, 1, saved(0)), DecodeError);
    Store other_seed(seed + 1);
    EXPECT_THROW(restore(other_seed, 0, saved(0)), DecodeError);
    restore(copy, 2, saved(2));
    EXPECT_THROW(restore(copy, 2, saved(2)), DecodeError);
}

// The channel detects damage. Here it must only do no harm, and never pass for the original.
TEST_F(Stores, ADamagedByteIsRefusedOrShowsInTheDigest) {
    fill(1000);
    const std::vector<uint8_t> whole = saved(0);
    restore(copy, 0, whole);
    size_t refused = 0;
    for (size_t at = 0; at < whole.size(); ++at) {
        for (const uint8_t flip : {0x01, 0x81}) {
            std::vector<uint8_t> damaged = whole;
            damaged[at] ^= flip;
            Store target(seed);
            try {
                restore(target, 0, damaged);
                const bool is_still_true = whole[at] == 1 && damaged[at] != 0;  // As a flag.
                EXPECT_TRUE(target.digest() != copy.digest() || is_still_true) << at;
            } catch (const DecodeError&) {
                ++refused;
            }
            EXPECT_LT(target.memory(), 200'000);
        }
    }
    EXPECT_GT(refused, whole.size() / 2);
}

TEST(Write, ParsesWhatItWroteAndNothingShorter) {
    const uint32_t key = 5;
    const uint64_t value = 6;
    for (const bool erases : {false, true}) {
        const Write write{Table<uint32_t, uint64_t>("t", 1).id(), 77, erases, bytes_of(key),
                          erases ? Bytes() : bytes_of(value)};
        ByteBuffer wire;
        write.append_to(wire);
        const Write parsed = Write::parse(wire.bytes()).value();
        EXPECT_EQ(parsed.size(), wire.size());
        EXPECT_TRUE(parsed.table == write.table && parsed.version == 77 && parsed.erases == erases);
        EXPECT_TRUE(std::ranges::equal(parsed.key, write.key));
        EXPECT_TRUE(std::ranges::equal(parsed.value, write.value));
        for (size_t size = 0; size < wire.size(); ++size) {
            EXPECT_FALSE(Write::parse(wire.bytes().first(size)));
        }
    }
    EXPECT_FALSE(Write::parse(std::vector<uint8_t>(70'000, 0xff)));
}

class Sweeping : public StateTest {
  protected:
    static constexpr int steps_per_pass = 3200ms / Upkeep::interval;

    static bool is_odd(uint32_t, uint64_t value) { return value % 2 == 1; }
    void SetUp() override {
        for (uint32_t key = 0; key < 2000; ++key) put(key, key);
    }

    Sweeper<uint32_t, uint64_t> sweeper;
};

// Lets a test act between the sweeper's scan and its transaction.
struct Interrupted final : Upkeep {
    Interrupted(Upkeep& real, std::function<bool()> first)
        : inner(real), before(std::move(first)) {}

    Store& store() override { return inner.store(); }
    Time now() const override { return inner.now(); }
    bool transact(const std::function<void(Transaction&)>& body) override {
        return before() && inner.transact(body);
    }

    Upkeep& inner;
    std::function<bool()> before;
};

TEST_F(Sweeping, OnePassRemovesTheStaleRecordsALittleAtATime) {
    LocalUpkeep access = upkeep();
    sweeper.step(access, table, is_odd);
    EXPECT_GT(store.size(table), 1950);
    for (int step = 1; step < steps_per_pass; ++step) sweeper.step(access, table, is_odd);
    for (uint32_t key = 0; key < 2000; ++key) EXPECT_EQ(get(key).has_value(), key % 2 == 0);
}

TEST_F(Sweeping, ARecordRenewedAfterTheScanStays) {
    LocalUpkeep real = upkeep();
    int renewals = 0;
    Interrupted access(real, [&] {
        for (uint32_t key = 0; key < 2000; ++key) put(key, 0);
        return ++renewals > 0;
    });
    sweeper.step(access, table, is_odd);
    EXPECT_GT(renewals, 0);
    EXPECT_EQ(store.size(table), 2000);
}

TEST_F(Sweeping, ARefusedTransactionIsTriedAgainLater) {
    LocalUpkeep real = upkeep();
    Interrupted refusing(real, [] { return false; });
    for (int step = 0; step < 10; ++step) sweeper.step(refusing, table, is_odd);
    EXPECT_EQ(store.size(table), 2000);
    for (int step = 0; step < steps_per_pass; ++step) sweeper.step(real, table, is_odd);
    EXPECT_EQ(store.size(table), 1000);
}

}  // namespace
}  // namespace pawl::state
