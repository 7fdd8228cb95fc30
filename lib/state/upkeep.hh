#pragma once

#include <functional>

#include "lib/state/transaction.hh"

namespace pawl::state {

// A middlebox's way to its state when there is no packet: for expiry, and for write handlers.
class Upkeep {
  public:
    static constexpr Duration interval = 50ms;  // How often a middlebox gets one unasked.

    virtual Store& store() = 0;
    virtual Time now() const = 0;  // As Transaction::now().
    uint32_t seconds() const { return static_cast<uint32_t>(now().time_since_epoch() / 1s); }
    // Returns whether it committed. If not, stop, and try again later.
    virtual bool transact(const std::function<void(Transaction&)>& body) = 0;

  protected:
    ~Upkeep() = default;
};

// Upkeep of a store that is not replicated.
class LocalUpkeep final : public Upkeep {
  public:
    LocalUpkeep(Store& store, Transaction& transaction, Time now)
        : store_(store), transaction_(transaction), now_(now) {}

    Store& store() override { return store_; }
    Time now() const override { return now_; }
    bool transact(const std::function<void(Transaction&)>& body) override {
        const auto run = [&] { body(transaction_); };
        return transaction_.run(store_, now_, nullptr, run) == Outcome::committed;
    }

  private:
    Store& store_;
    Transaction& transaction_;
    Time now_;
};

// Removes a table's stale records, a little at each upkeep. A whole pass takes 3.2 seconds, so a
// look-up that must be exact checks the record's deadline itself.
template <class Key, class Value>
class Sweeper {
  public:
    // Calls remove(transaction, key, value) for each record that is_stale(key, value).
    void step(Upkeep& upkeep, const Table<Key, Value>& table, auto is_stale, auto remove) {
        for (size_t done = 0; done < partitions_per_step; ++done) {
            stale_.clear();
            upkeep.store().scan(table, next_, [&](const Key& key, const Value& value) {
                if (is_stale(key, value)) stale_.push_back(key);
            });
            for (const Key& key : stale_) {
                // A packet may have renewed it since the scan.
                const auto check_and_remove = [&](Transaction& transaction) {
                    const std::optional<Value> value = transaction.get(table, key);
                    if (value && is_stale(key, *value)) remove(transaction, key, *value);
                };
                if (!upkeep.transact(std::ref(check_and_remove))) return;
            }
            next_ = (next_ + 1) % partition_count;
        }
    }
    void step(Upkeep& upkeep, const Table<Key, Value>& table, auto is_stale) {
        step(upkeep, table, is_stale, [&](Transaction& transaction, const Key& key, const Value&) {
            transaction.erase(table, key);
        });
    }

  private:
    static constexpr size_t partitions_per_step = 4;

    size_t next_ = 0;
    std::vector<Key> stale_;
};

}  // namespace pawl::state
