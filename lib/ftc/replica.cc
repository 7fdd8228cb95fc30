#include "lib/ftc/replica.hh"

namespace pawl::ftc {
namespace {

using State = Journal::Entry::State;

constexpr size_t max_resent = 2048;  // Logs in answer to one request.

// The whole writes at the front that fit in one log.
Bytes first_part(Bytes writes) {
    if (writes.size() <= Log::max_writes_size) return writes;
    size_t size = 0;
    while (const auto write = state::Write::parse(writes.subspan(size))) {
        if (size + write->size() > Log::max_writes_size) break;
        size += write->size();
    }
    return writes.first(size);
}

size_t count_parts(Bytes writes) {
    size_t parts = 0;
    for (; !writes.empty(); ++parts) writes = writes.subspan(first_part(writes).size());
    return parts;
}

}  // namespace

Replica::Replica(unsigned group, unsigned groups, std::shared_ptr<state::Store> store, Stamp prefix)
    : group_(group),
      groups_(groups),
      store_(std::move(store)),
      stable_(prefix),
      prefix_(prefix),
      highest_(prefix) {
    journal_.restart_after(prefix);
}

Replica::Extent Replica::extent() {
    const std::lock_guard lock(lock_);
    return {journal_.stable(), prefix_, highest_};
}

size_t Replica::logs() {
    const std::lock_guard lock(lock_);
    return journal_.size();
}

std::optional<Stamp> Replica::append(Bytes writes, state::UndoLog& undo, Stamps& needs,
                                     ByteBuffer& out) {
    size_t parts = writes.size() <= Log::max_writes_size ? !writes.empty() : count_parts(writes);
    const std::lock_guard lock(lock_);
    if (prefix_ + parts - journal_.stable() > window) return std::nullopt;
    clock_.raise_to(needs);
    clock_[group_] = highest_ = prefix_ + parts;
    needs = clock_;
    while (parts > 0) {
        const Log log{static_cast<uint8_t>(group_), static_cast<uint16_t>(--parts), clock_,
                      first_part(writes)};
        writes = writes.subspan(log.writes.size());
        Journal::Entry& entry = journal_.add(++prefix_);
        entry.clock = clock_;
        entry.state = State::applied;
        log.append_to(entry.item, groups_);
        out.append(entry.item.bytes());
        if (parts == 0) std::swap(entry.undo, undo);
    }
    return prefix_;
}

// The latest clock may say more than the reader saw, but it leaves out no dependency's dependency.
void Replica::observe(Stamp stamp, Stamps& needs) {
    if (stamp <= stable_.load(std::memory_order_relaxed)) return;
    const std::lock_guard lock(lock_);
    needs.raise_to(clock_);
}

Replica::Arrival Replica::replicate(const Log& log, Item item) {
    const Stamp stamp = log.stamp();
    std::unique_lock lock(lock_);
    highest_ = std::max(highest_, stamp);
    if (stamp <= prefix_ || journal_.find(stamp) != nullptr) return Arrival::duplicate;
    if (!journal_.has_room_for(stamp)) return Arrival::too_early;
    Journal::Entry& entry = journal_.add(stamp);
    entry.clock = log.clock;
    entry.state = State::applying;
    entry.item.append(item.bytes);
    entry.unapplied = entry.item.bytes().last(log.writes.size());
    lock.unlock();

    const bool applied = apply(entry, false);
    lock.lock();
    entry.state = applied ? State::applied : State::held;
    if (applied && stamp == prefix_ + 1) ++prefix_;
    if (prefix_ < highest_) advance_prefix(lock);
    return applied ? Arrival::applied : Arrival::held;
}

// Write by write: nobody reads a replica's state until a recovery has cut it between transactions.
bool Replica::apply(Journal::Entry& entry, bool in_order) {
    while (const auto write = state::Write::parse(entry.unapplied)) {
        const state::HashedKey key = store_->hash(write->key);
        state::Partition& partition = store_->partition(state::Store::partition_of(key));
        state::Shelf& shelf = store_->shelf(write->table);
        const std::lock_guard lock(partition);
        if (partition.version != write->version && !in_order) return false;
        entry.undo.apply({shelf, key}, *write);
        partition.version = write->version + 1;
        entry.unapplied = entry.unapplied.subspan(write->size());
    }
    return true;
}

// A held log waits until all before it are applied. It could not have committed any sooner.
void Replica::advance_prefix(std::unique_lock<SpinLock>& lock) {
    while (Journal::Entry* next = journal_.find(prefix_ + 1)) {
        if (next->state == State::applying) return;  // That thread carries on from here.
        if (next->state == State::held) {
            next->state = State::applying;
            lock.unlock();
            apply(*next, true);
            lock.lock();
            next->state = State::applied;
        }
        ++prefix_;
    }
}

void Replica::hear_of(Stamp stamp) {
    const std::lock_guard lock(lock_);
    highest_ = std::max(highest_, stamp);
}

Stamp Replica::list_missing(Stamp first, Stamp last, Request& request) {
    const std::lock_guard lock(lock_);
    Stamp stamp = std::max(first, prefix_ + 1);
    for (size_t missing = 0; stamp <= last && journal_.has_room_for(stamp); ++stamp) {
        if (journal_.find(stamp) != nullptr) continue;
        if (++missing > max_resent || !request.add(stamp)) break;
    }
    return stamp - 1;
}

size_t Replica::resend(const Request& request, ByteBuffer& out) {
    const std::lock_guard lock(lock_);
    size_t looked = 0;
    size_t sent = 0;
    for (const auto& [first, last] : request.ranges()) {
        for (Stamp stamp = first; stamp <= last && looked < max_resent; ++stamp, ++looked) {
            if (const Journal::Entry* entry = journal_.find(stamp)) {
                out.append(entry->item.bytes());
                ++sent;
            }
        }
    }
    return sent;
}

// Clocks only grow, so the last stable log is found by halving.
void Replica::prune(const Stamps& commit) {
    const std::lock_guard lock(lock_);
    Stamp stable = journal_.stable();
    for (Stamp most = prefix_; stable < most;) {
        const Stamp middle = most - (most - stable) / 2;
        if (journal_.find(middle)->clock.within(commit)) {
            stable = middle;
        } else {
            most = middle - 1;
        }
    }
    while (journal_.stable() < stable) journal_.remove_first();
    stable_.store(journal_.stable(), std::memory_order_relaxed);
}

// Clocks only grow, so each member of the group comes to the same cut by itself.
size_t Replica::roll_back(const Stamps& limit) {
    prune(limit);
    const Stamp cut = journal_.stable();
    const size_t discarded = journal_.size();
    store_->exclusively([&] {
        for (Stamp stamp = cut + Journal::capacity; journal_.size() > 0; --stamp) {
            if (Journal::Entry* entry = journal_.find(stamp)) {
                entry->undo.undo(*store_);
                journal_.remove(stamp);
            }
        }
    });
    prefix_ = highest_ = cut;
    return discarded;
}

void Replica::renumber() {
    journal_.restart_after(0);
    stable_ = prefix_ = highest_ = 0;
    clock_ = {};
    for (size_t index = 0; index < state::partition_count; ++index) {
        store_->partition(index).version = 0;
        store_->partition(index).last_write = 0;
    }
}

}  // namespace pawl::ftc
