#include <latch>
#include <map>
#include <thread>

#include "elements/common/make_way.hh"
#include "tests/sim/random.hh"
#include "tests/unit/state_fixture.hh"

namespace pawl::state {
namespace {

class ThreadedState : public StateTest {
  protected:
    static constexpr unsigned thread_count = 4;

    // Calls work(transaction) on each thread.
    void in_parallel(auto work) {
        std::latch start(thread_count);
        std::vector<std::jthread> threads;
        threads.reserve(thread_count);
        for (Transaction& own : transactions) {
            threads.emplace_back([&] { start.arrive_and_wait(), work(own); });
        }
    }
    uint64_t wounds() const {
        uint64_t total = 0;
        for (const Transaction& one : transactions) total += one.wounds();
        return total;
    }

    std::array<Transaction, thread_count> transactions{Transaction(0), Transaction(1),
                                                       Transaction(2), Transaction(3)};
};

TEST_F(ThreadedState, TheYoungerOfTwoInADeadlockGivesWayAndRunsAgain) {
    const std::array<uint32_t, 2> keys = {1, key_apart_from(1)};
    std::latch both_hold_one(2);
    std::array<int, 2> attempts{};
    std::atomic<uint64_t> tallied = 0;
    in_parallel([&](Transaction& own) {
        const unsigned me = own.thread();
        if (me >= 2) return;
        const auto append_digit = [&](uint32_t key) {
            own.put(table, key, own.get(table, key).value_or(0) * 10 + me + 1);
        };
        // Thread 1 is the older, against the order that breaks ties.
        const Outcome outcome = own.run(store, now - me * 1us, nullptr, [&] {
            own.tally(tallied);
            append_digit(keys[me]);
            if (attempts[me]++ == 0) both_hold_one.arrive_and_wait();
            append_digit(keys[1 - me]);
        });
        EXPECT_EQ(outcome, Outcome::committed);
    });
    EXPECT_EQ(attempts[1], 1);
    EXPECT_GE(attempts[0], 2);
    EXPECT_EQ(wounds(), attempts[0] - 1);
    EXPECT_EQ(get(keys[0]), 21);
    EXPECT_EQ(get(keys[1]), 21);
    EXPECT_EQ(tallied, 2);
}

struct Transfer {
    uint32_t from;
    uint32_t to;
    uint64_t from_balance;  // As it was read.
    uint64_t to_balance;

    uint64_t amount() const { return (from_balance + 2) / 3; }
};

// Numbers the commits, which happens while they still hold their locks.
struct CommitOrder final : CommitLog {
    explicit CommitOrder(std::atomic<uint64_t>& shared) : next(shared) {}
    std::optional<uint64_t> append(Bytes, UndoLog&) override {
        // Relaxed, so as not to hide from TSan an ordering that the locks fail to give.
        return latest = next.fetch_add(1, std::memory_order_relaxed);
    }
    void observe(uint64_t) override { latest.reset(); }

    std::atomic<uint64_t>& next;
    std::optional<uint64_t> latest;
};

TEST_F(ThreadedState, TransfersInOppositeOrdersAreSerializable) {
    constexpr uint32_t accounts = 5;
    constexpr uint64_t opening = 1'000'000;
    constexpr size_t rounds = 300;
    for (uint32_t account = 0; account < accounts; ++account) put(account, opening);

    std::atomic<uint64_t> commits = 0;
    std::vector<Transfer> history(thread_count * rounds);
    in_parallel([&](Transaction& own) {
        sim::Random random(own.thread());
        CommitOrder order(commits);
        for (size_t round = 0; round < rounds; ++round) {
            Transfer transfer{};
            transfer.from = random.between(0, accounts - 1);
            transfer.to = (transfer.from + random.between(1, accounts - 1)) % accounts;
            const auto body = [&] {
                transfer.from_balance = own.get(table, transfer.from).value();
                own.put(table, transfer.from, transfer.from_balance - transfer.amount());
                std::this_thread::yield();  // So that they meet, even on one core.
                transfer.to_balance = own.get(table, transfer.to).value();
                own.put(table, transfer.to, transfer.to_balance + transfer.amount());
            };
            ASSERT_EQ(own.run(store, now + round * 1us, &order, body), Outcome::committed);
            if (order.latest) history[*order.latest] = transfer;
        }
    });
    EXPECT_GT(wounds(), 0);
    EXPECT_GT(commits, history.size() / 2);

    history.resize(commits);
    std::vector<uint64_t> balances(accounts, opening);
    for (const Transfer& transfer : history) {
        ASSERT_EQ(transfer.from_balance, balances[transfer.from]);
        ASSERT_EQ(transfer.to_balance, balances[transfer.to]);
        balances[transfer.from] -= transfer.amount();
        balances[transfer.to] += transfer.amount();
    }
    for (uint32_t account = 0; account < accounts; ++account) {
        EXPECT_EQ(get(account), balances[account]);
    }
}

TEST_F(ThreadedState, ScansAndSnapshotsNeverSeeAnUncommittedWrite) {
    std::atomic<unsigned> writers = thread_count - 1;
    in_parallel([&](Transaction& own) {
        if (own.thread() == 0) {
            do {
                store.scan(table, [](uint32_t, uint64_t value) { EXPECT_EQ(value, 2); });
                Writer out;
                for (size_t at = 0; at < partition_count; ++at) store.save_partition(at, out);
            } while (writers > 0);
            return;
        }
        for (uint32_t key = 0; key < 3000; ++key) {
            own.run(store, now, nullptr, [&] {
                own.put(table, key, 1);
                if (key % 3 == 0) throw Aborted();
                own.put(table, key, 2);
            });
        }
        --writers;
    });
    EXPECT_EQ(store.size(table), 2000);
}

TEST_F(ThreadedState, ATableThatThreadsFirstUseTogetherIsMadeOnce) {
    const auto numbered = [](int number) {
        return Table<uint32_t, uint64_t>(std::to_string(number), thread_count);
    };
    in_parallel([&](Transaction& own) {
        for (int number = 0; number < 100; ++number) {
            own.run(store, now, nullptr, [&] { own.put(numbered(number), own.thread(), 1); });
        }
    });
    for (int number = 0; number < 100; ++number) {
        EXPECT_EQ(store.size(numbered(number)), thread_count);
    }
}

TEST_F(ThreadedState, ATableOverrunsItsCapacityByLessThanOneRecordAThread) {
    table = {"small", 500};
    in_parallel([&](Transaction& own) {
        for (uint32_t key = own.thread(); key < 2000; key += thread_count) {
            own.run(store, now, nullptr, [&] { own.put(table, key, 1); });
        }
    });
    EXPECT_GE(store.size(table), 500);
    EXPECT_LT(store.size(table), 500 + thread_count);
}

}  // namespace
}  // namespace pawl::state
