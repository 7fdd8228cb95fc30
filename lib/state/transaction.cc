#include "lib/state/transaction.hh"

#include "lib/base/spin_lock.hh"

namespace pawl::state {

std::optional<Bytes> Transaction::get_raw(const RawTable& table, Bytes key) {
    const Place place = locate(table, key);
    if (!place.value) return std::nullopt;
    return Bytes(place.value, table.id().value_size());
}

void Transaction::put_raw(const RawTable& table, Bytes key, Bytes value) {
    if (value.size() != table.id().value_size()) abort(Outcome::failed);
    const Place place = locate(table, key);
    if (!place.value && place.shelf.size >= table.capacity()) abort(Outcome::table_full);
    if (place.value && std::equal(value.begin(), value.end(), place.value)) return;
    write(place, false, value);
}

void Transaction::erase_raw(const RawTable& table, Bytes key) {
    const Place place = locate(table, key);
    if (place.value) write(place, true, {});
}

Place Transaction::locate(const RawTable& table, Bytes key) {
    if (key.empty() || key.size() != table.id().key_size()) abort(Outcome::failed);
    const HashedKey hashed = store_->hash(key);
    Partition& partition = store_->partition(Store::partition_of(hashed));
    if (!partition.is_held_by(locker_)) {
        if (!partition.lock_for(locker_)) abort(Outcome::wounded);
        locks_.push_back({&partition, partition.version});
    }
    return {store_->shelf(table.id()), hashed};
}

void Transaction::write(const Place& place, bool erases, Bytes value) {
    Partition& partition = store_->partition(Store::partition_of(place.key));
    Write change{place.shelf.id, partition.version, erases, place.key.bytes, value};
    if (writes_.size() + change.size() > max_written) abort(Outcome::too_large);
    change.append_to(writes_);
    // The caller's bytes may be in a record that is about to move.
    Place lasting = place;
    change.value = writes_.bytes().last(value.size());
    lasting.key.bytes = {change.value.data() - change.key.size(), change.key.size()};
    undo_.apply(lasting, change);
    ++partition.version;
}

// A transaction keeps its age when it runs again, and so becomes the oldest in the end.
void Transaction::begin(Store& store, Time now) {
    if (store_ == nullptr) locks_.reserve(partition_count);  // Taking a lock must not throw.
    store_ = &store;
    now_ = now;
    const uint64_t time = now.time_since_epoch().count();
    locker_.birth.store(time << 8 | (thread_ & 0xff), std::memory_order_relaxed);
    locker_.wounded.store(false, std::memory_order_relaxed);
}

void Transaction::abort(Outcome why) {
    if (outcome_ == Outcome::committed) outcome_ = why;
    throw Aborted();
}

Outcome Transaction::commit(CommitLog* log) {
    if (log == nullptr) return Outcome::committed;
    if (writes_.empty()) {
        uint64_t latest = 0;
        for (const Lock& lock : locks_) latest = std::max(latest, lock.partition->last_write);
        log->observe(latest);
        return Outcome::committed;
    }
    const std::optional<uint64_t> stamp = log->append(writes_.bytes(), undo_);
    if (!stamp) return Outcome::log_full;
    for (const auto& [partition, version] : locks_) {
        if (partition->version != version) partition->last_write = *stamp;
    }
    return Outcome::committed;
}

Outcome Transaction::finish(CommitLog* log) {
    Outcome outcome = std::exchange(outcome_, Outcome::committed);
    if (outcome == Outcome::committed) outcome = commit(log);
    if (outcome == Outcome::committed) {
        for (auto* counter : tallies_) counter->fetch_add(1, std::memory_order_relaxed);
    } else {
        undo_.undo(*store_);
        for (const auto& [partition, version] : locks_) partition->version = version;
    }
    for (const Lock& lock : locks_) lock.partition->unlock();
    locks_.clear();
    tallies_.clear();
    writes_.clear();
    undo_.clear();
    if (outcome == Outcome::wounded) {
        ++wounds_;
        make_way();  // Or it would take the lock back before the older one wakes.
        locker_.wounded.store(false, std::memory_order_relaxed);
    }
    return outcome;
}

}  // namespace pawl::state
