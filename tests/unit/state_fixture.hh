#pragma once

#include <gtest/gtest.h>

#include "lib/state/upkeep.hh"

namespace pawl::state {

// A store, and one thread's way to it.
class StateTest : public testing::Test {
  protected:
    static constexpr uint64_t seed = 7;

    Outcome run(auto body, CommitLog* log = nullptr) {
        return transaction.run(store, now, log, body);
    }
    void commit(auto body, CommitLog* log = nullptr) {
        EXPECT_EQ(run(body, log), Outcome::committed);
    }
    void put(uint32_t key, uint64_t value) {
        commit([&] { transaction.put(table, key, value); });
    }
    std::optional<uint64_t> get(uint32_t key) {
        std::optional<uint64_t> value;
        commit([&] { value = transaction.get(table, key); });
        return value;
    }
    LocalUpkeep upkeep() { return {store, transaction, now}; }

    size_t partition_of(uint32_t key) const {
        return Store::partition_of(store.hash(bytes_of(key)));
    }
    // The first key after `key` that lies in another partition.
    uint32_t key_apart_from(uint32_t key) const {
        uint32_t other = key;
        while (partition_of(other) == partition_of(key)) ++other;
        return other;
    }

    Store store{seed};
    Transaction transaction{0};
    Time now{1000s};
    Table<uint32_t, uint64_t> table{"table", 100'000};
};

}  // namespace pawl::state
