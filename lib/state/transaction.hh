#pragma once

#include <optional>
#include <vector>

#include "lib/base/time.hh"
#include "lib/state/write.hh"

namespace pawl::state {

// Thrown by a Transaction that cannot go on. A middlebox lets it pass.
struct Aborted {};

enum class Outcome : uint8_t {
    committed,
    wounded,     // It gave way to an older transaction, and is run again.
    table_full,  // A put() found no room.
    too_large,   // It wrote more than max_written.
    log_full,    // Too many earlier logs are still on their way round the ring.
    failed,      // The middlebox threw, or memory ran out.
};

// Where a transaction's writes go when it commits.
class CommitLog;

// All that one packet does to a middlebox's state. It happens wholly or not at all, and as if no
// other packet were in flight. It may be run more than once, so it must change nothing but its
// tables and its packet.
class Transaction {
  public:
    static constexpr size_t max_written = 128 << 10;

    // One for each thread, reused for all its transactions.
    explicit Transaction(unsigned thread) : thread_(thread) {}

    template <class Key, class Value>
    std::optional<Value> get(const Table<Key, Value>& table, const std::type_identity_t<Key>& key) {
        const std::optional<Bytes> value = get_raw(table, bytes_of(key));
        return value ? std::optional(from_bytes<Value>(*value)) : std::nullopt;
    }
    // In a full table, a new key aborts the transaction: its packet is dropped and counted.
    template <class Key, class Value>
    void put(const Table<Key, Value>& table, const std::type_identity_t<Key>& key,
             const std::type_identity_t<Value>& value) {
        put_raw(table, bytes_of(key), bytes_of(value));
    }
    template <class Key, class Value>
    void erase(const Table<Key, Value>& table, const std::type_identity_t<Key>& key) {
        erase_raw(table, bytes_of(key));
    }
    // For a middlebox with a policy of its own at the limit. An abort costs microseconds.
    bool has_room(const RawTable& table, size_t records = 1) const {
        return store_->size(table) + records <= table.capacity();
    }

    // The sizes must be the table's. A value stays valid until the next write.
    std::optional<Bytes> get_raw(const RawTable& table, Bytes key);
    void put_raw(const RawTable& table, Bytes key, Bytes value);
    void erase_raw(const RawTable& table, Bytes key);

    // The state's own clock. It goes on across a recovery, whatever the machines' clocks say, so
    // deadlines can be stored.
    Time now() const { return now_; }
    uint32_t seconds() const { return static_cast<uint32_t>(now_.time_since_epoch() / 1s); }
    unsigned thread() const { return thread_; }
    // Adds one to a counter of this node's own, if the transaction commits.
    void tally(std::atomic<uint64_t>& counter) { tallies_.push_back(&counter); }

    // The rest is for what runs transactions.

    // Calls body(), again after each wound, and commits to `log` if there is one.
    Outcome run(Store& store, Time now, CommitLog* log, auto body) {
        begin(store, now);
        while (true) {
            guard(body);
            if (const Outcome outcome = finish(log); outcome != Outcome::wounded) return outcome;
        }
    }
    // Calls step() unless the transaction has aborted, and returns whether it may go on.
    // No exception passes, so a step may have frames of Click's above it.
    bool guard(auto step) noexcept {
        try {
            if (outcome_ == Outcome::committed) step();
        } catch (...) {
            if (outcome_ == Outcome::committed) outcome_ = Outcome::failed;
        }
        return outcome_ == Outcome::committed;
    }
    uint64_t wounds() const { return wounds_; }
    // For a CommitLog. Calls visit(index, wrote) for each partition that it holds, in order of use.
    void for_each_access(auto visit) const {
        for (const auto& [partition, version] : locks_) {
            visit(partition - &store_->partition(0), partition->version != version);
        }
    }

  private:
    struct Lock {
        Partition* partition;
        uint32_t version;  // As it was found.
    };

    void begin(Store& store, Time now);
    Outcome finish(CommitLog* log);
    Outcome commit(CommitLog* log);
    [[noreturn]] void abort(Outcome why);
    Place locate(const RawTable& table, Bytes key);
    void write(const Place& place, bool erases, Bytes value);

    Locker locker_;
    unsigned thread_;
    Store* store_ = nullptr;
    Time now_{};
    Outcome outcome_ = Outcome::committed;
    std::vector<Lock> locks_;
    std::vector<std::atomic<uint64_t>*> tallies_;
    ByteBuffer writes_;
    UndoLog undo_;
    uint64_t wounds_ = 0;
};

// Both are called while the transaction still holds its locks.
class CommitLog {
  public:
    // Returns the log's stamp, and may exchange `undo` for an empty one. Nothing means no room.
    virtual std::optional<uint64_t> append(Bytes writes, UndoLog& undo) = 0;
    // For a transaction that only read: no log after `stamp` wrote to its partitions.
    virtual void observe(uint64_t stamp) = 0;

  protected:
    ~CommitLog() = default;
};

}  // namespace pawl::state
