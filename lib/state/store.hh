#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "lib/base/archive.hh"
#include "lib/state/partition.hh"
#include "lib/state/record_map.hh"

namespace pawl::state {

// One table's records, by partition.
struct Shelf {
    Shelf(TableId table, uint64_t seed) : id(table), maps(partition_count, {table, seed}) {}

    TableId id;
    std::vector<RecordMap> maps;  // Each is guarded by its partition's lock.
    std::unique_ptr<Shelf> next;
    alignas(64) std::atomic<size_t> size = 0;
};

// All the state of one middlebox. Middleboxes change it through a Transaction, and any thread may
// look at it meanwhile through the methods below.
class Store {
  public:
    // Every copy of the state must have the same seed.
    explicit Store(uint64_t seed) : seed_(seed) {}

    size_t size(const RawTable& table) const;
    size_t records() const;  // In all tables.
    size_t memory();
    // Equal for equal contents, however they came about.
    uint64_t digest();

    // Calls visit(key, value) under the partition's lock, so `visit` must start no transaction.
    template <class Key, class Value>
    void scan(const Table<Key, Value>& table, size_t partition, auto visit) {
        const Shelf* found = find_shelf(table.id());
        if (found == nullptr) return;
        const std::lock_guard lock(partitions_[partition]);
        found->maps[partition].for_each(
            [&](Bytes key, Bytes value) { visit(from_bytes<Key>(key), from_bytes<Value>(value)); });
    }
    template <class Key, class Value>
    void scan(const Table<Key, Value>& table, auto visit) {
        for (size_t index = 0; index < partition_count; ++index) scan(table, index, visit);
    }

    void save_partition(size_t partition, Writer& out);
    // Into an empty partition. Throws DecodeError.
    void restore_partition(size_t partition, Reader& in);

    // The rest is for transactions and replication.
    HashedKey hash(Bytes key) const { return {key, seed_}; }
    static size_t partition_of(const HashedKey& key) { return key.hash >> 56; }
    Partition& partition(size_t index) { return partitions_[index]; }
    // Keeps scans out, while no transaction is running.
    void exclusively(auto work) {
        for (Partition& one : partitions_) one.lock();
        work();
        for (Partition& one : partitions_) one.unlock();
    }
    // Made on first use.
    Shelf& shelf(TableId table) {
        Shelf* found = find_shelf(table);
        return found != nullptr ? *found : add_shelf(table);
    }

  private:
    static_assert(partition_count == 1 << 8);

    Shelf* first_shelf() const { return first_.load(std::memory_order_acquire); }
    Shelf* find_shelf(TableId table) const {
        Shelf* one = first_shelf();
        while (one != nullptr && one->id != table) one = one->next.get();
        return one;
    }
    Shelf& add_shelf(TableId table);
    void for_each_map(size_t partition, auto visit);

    std::array<Partition, partition_count> partitions_;
    uint64_t seed_;
    // A list that only grows at the front, so that readers need no lock.
    std::atomic<Shelf*> first_ = nullptr;
    std::unique_ptr<Shelf> shelves_;
    std::mutex adding_;
};

}  // namespace pawl::state
