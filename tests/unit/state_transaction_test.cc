#include <map>

#include "tests/sim/random.hh"
#include "tests/unit/allocations.hh"
#include "tests/unit/state_fixture.hh"

namespace pawl::state {
namespace {

// Keeps the latest log, as the head of a replication group would.
struct LatestLog final : CommitLog {
    std::optional<uint64_t> append(Bytes bytes, UndoLog& undo) override {
        if (full) return std::nullopt;
        writes.clear();
        writes.append(bytes);
        std::swap(kept, undo);
        return ++stamp;
    }
    void observe(uint64_t latest) override { observed = latest; }

    bool full = false;
    uint64_t stamp = 0;
    std::optional<uint64_t> observed;
    ByteBuffer writes;
    UndoLog kept;
};

class Transactions : public StateTest {
  protected:
    void change_at_random(sim::Random& random, std::map<uint32_t, uint64_t>& model) {
        for (int left = random.between(1, 40); left > 0; --left) {
            const uint32_t key = random.between(0, 1500);
            const auto known = model.find(key);
            EXPECT_EQ(transaction.get(table, key),
                      known == model.end() ? std::nullopt : std::optional(known->second));
            if (random.percent(60)) {
                transaction.put(table, key, model[key] = random.between(0, 3));
            } else {
                transaction.erase(table, key);
                model.erase(key);
            }
        }
    }
    std::vector<uint32_t> versions() {
        std::vector<uint32_t> all(partition_count);
        for (size_t index = 0; index < all.size(); ++index) {
            all[index] = store.partition(index).version;
        }
        return all;
    }

    LatestLog log;
};

TEST_F(Transactions, HappenWhollyOrNotAtAll) {
    sim::Random random(1);
    std::map<uint32_t, uint64_t> model;
    for (int round = 0; round < 500; ++round) {
        const Outcome fate = random.pick({Outcome::committed, Outcome::failed, Outcome::log_full});
        const auto versions_before = versions();
        auto changed = model;
        log.full = fate == Outcome::log_full;
        const auto body = [&] {
            transaction.put(table, 9999, changed[9999] = round + 10);
            change_at_random(random, changed);
            if (fate == Outcome::failed) throw std::runtime_error("a middlebox's own");
        };
        ASSERT_EQ(run(body, &log), fate);
        if (fate == Outcome::committed) model = changed;
        ASSERT_EQ(versions() == versions_before, fate != Outcome::committed);
        std::map<uint32_t, uint64_t> stored;
        store.scan(table, [&](uint32_t key, uint64_t value) { stored[key] = value; });
        ASSERT_EQ(stored, model);
        ASSERT_EQ(store.size(table), model.size());
    }
}

TEST_F(Transactions, TheirLogsRebuildTheStateInVersionOrder) {
    sim::Random random(2);
    std::map<uint32_t, uint64_t> model;
    Store replica(seed);
    UndoLog unused;
    for (int round = 0; round < 300; ++round) {
        log.writes.clear();
        commit([&] { change_at_random(random, model); }, &log);
        for (Bytes rest = log.writes.bytes(); !rest.empty();) {
            const Write write = Write::parse(rest).value();
            const HashedKey key = replica.hash(write.key);
            ASSERT_EQ(write.version, replica.partition(Store::partition_of(key)).version++);
            unused.apply({replica.shelf(write.table), key}, write);
            rest = rest.subspan(write.size());
        }
    }
    EXPECT_EQ(replica.digest(), store.digest());
    EXPECT_EQ(replica.size(table), model.size());
}

TEST_F(Transactions, CanBeUndoneAfterTheyCommit) {
    sim::Random random(3);
    std::map<uint32_t, uint64_t> model;
    std::vector<std::pair<uint64_t, UndoLog>> history;
    for (int round = 0; round < 100; ++round) {
        const uint64_t before = store.digest();
        commit([&] { change_at_random(random, model); }, &log);
        history.emplace_back(before, std::exchange(log.kept, {}));
    }
    for (; !history.empty(); history.pop_back()) {
        history.back().second.undo(store);
        ASSERT_EQ(store.digest(), history.back().first);
    }
    EXPECT_EQ(store.records(), 0);
}

TEST_F(Transactions, AReadWaitsForTheLatestWriteThatItCouldHaveSeen) {
    const uint32_t other = key_apart_from(1);
    commit([&] { transaction.put(table, 1, 10); }, &log);
    commit([&] { transaction.put(table, other, transaction.get(table, 1).value()); }, &log);
    commit([&] { transaction.get(table, 1); }, &log);
    EXPECT_EQ(log.observed, 1);
    commit([&] { transaction.erase(table, 1); }, &log);
    commit([&] { EXPECT_NE(transaction.get(table, 1), transaction.get(table, other)); }, &log);
    EXPECT_EQ(log.observed, 3) << "a miss is a read, and a delete is a write";
}

TEST_F(Transactions, AWriteThatChangesNothingIsARead) {
    commit([&] { transaction.put(table, 1, 10); }, &log);
    commit([&] { transaction.put(table, 1, 10), transaction.erase(table, 2); }, &log);
    EXPECT_EQ(log.stamp, 1);
    EXPECT_EQ(log.observed, 1);
}

TEST_F(Transactions, AFullTableRefusesOnlyNewKeys) {
    table = {"small", 2};
    put(1, 10);
    commit([&] { EXPECT_TRUE(transaction.has_room(table) && !transaction.has_room(table, 2)); });
    put(2, 20);
    EXPECT_EQ(run([&] { transaction.put(table, 1, 11), transaction.put(table, 3, 30); }),
              Outcome::table_full);
    EXPECT_EQ(get(1), 10);
    put(2, 21);
    commit([&] { transaction.erase(table, 1), transaction.put(table, 3, 30); });
    EXPECT_EQ(store.size(table), 2);
}

TEST_F(Transactions, HaveALimitOnWhatTheyWrite) {
    const uint32_t most = Transaction::max_written / (Write::header_size + 4 + 8);
    const auto write = [&](uint32_t count) {
        return run([&] {
            for (uint32_t key = 0; key < count; ++key) transaction.put(table, key, 1);
        });
    };
    EXPECT_EQ(write(most + 1), Outcome::too_large);
    EXPECT_EQ(store.records(), 0);
    EXPECT_EQ(write(most), Outcome::committed);
}

TEST_F(Transactions, RawAccessChecksTheSizes) {
    const std::array<uint8_t, 8> zeros{};
    const Bytes eight = zeros;
    EXPECT_EQ(run([&] { transaction.get_raw(table, eight); }), Outcome::failed);
    EXPECT_EQ(run([&] { transaction.put_raw(table, eight.first(4), {}); }), Outcome::failed);
    EXPECT_EQ(run([&] { transaction.get_raw(RawTable(), {}); }), Outcome::failed);
}

// Each insertion may move the very record that its key and value are read from.
TEST_F(Transactions, AStoredValueCanBeTheKeyAndValueOfAWrite) {
    const Table<uint32_t, uint32_t> links("links", 1000);
    uint32_t key = 0;
    for (uint32_t next = 1; store.size(links) < 200; ++next) {
        if (partition_of(next) != partition_of(0)) continue;
        commit([&] {
            transaction.put(links, key, next);
            const Bytes stored = transaction.get_raw(links, bytes_of(key)).value();
            transaction.put_raw(links, stored, stored);
            EXPECT_EQ(transaction.get(links, next), next);
        });
        ASSERT_FALSE(HasFailure());
        key = next;
    }
}

TEST_F(Transactions, AnAbortStandsEvenIfTheMiddleboxCatchesIt) {
    const Table<uint32_t, uint64_t> none("none", 0);
    const auto body = [&] {
        EXPECT_THROW(transaction.put(none, 1, 1), Aborted);
        transaction.put(table, 1, 1);
        EXPECT_FALSE(transaction.guard([] { ADD_FAILURE() << "a later element ran"; }));
    };
    EXPECT_EQ(run(body), Outcome::table_full);
    EXPECT_FALSE(get(1));
}

TEST_F(Transactions, TalliesCountOnlyOnCommit) {
    std::atomic<uint64_t> counter = 0;
    run([&] { transaction.tally(counter), throw Aborted(); });
    commit([&] { transaction.tally(counter), transaction.tally(counter); });
    EXPECT_EQ(counter, 2);
}

TEST_F(Transactions, AllocateNothingOnceTheTablesHaveGrown) {
    std::atomic<uint64_t> counter = 0;
    Sweeper<uint32_t, uint64_t> sweeper;
    LocalUpkeep access = upkeep();
    const auto allocations_in_a_round = [&] {
        const uint64_t before = allocations();
        for (uint32_t key = 0; key < 5000; ++key) {
            const auto body = [&] {
                transaction.put(table, key, 1);
                transaction.put(table, key, transaction.get(table, key).value() + 1);
                transaction.tally(counter);
            };
            run(body, &log);
        }
        while (store.size(table) > 0) sweeper.step(access, table, [](auto...) { return true; });
        return allocations() - before;
    };
    EXPECT_GT(allocations_in_a_round(), 0);
    EXPECT_EQ(allocations_in_a_round(), 0);
    EXPECT_EQ(counter, 10'000);
}

}  // namespace
}  // namespace pawl::state
