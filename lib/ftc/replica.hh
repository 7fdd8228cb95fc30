#pragma once

#include <memory>

#include "lib/base/spin_lock.hh"
#include "lib/ftc/journal.hh"
#include "lib/state/transaction.hh"

namespace pawl::ftc {

// One node's copy of one middlebox's state. On the head, transactions write to it, and elsewhere
// logs do. Any threads may use it at once, except where a method says otherwise.
class Replica {
  public:
    // A head may be this far ahead of what is stable. It also bounds what is in flight on the ring.
    static constexpr size_t window = Journal::capacity / 4;

    enum class Arrival : uint8_t {
        applied,
        held,  // An earlier write to one of its partitions is missing.
        duplicate,
        too_early,  // It will be asked for again.
    };
    struct Extent {
        Stamp stable;
        Stamp prefix;   // Every log up to this one is applied.
        Stamp highest;  // The latest that is known to exist.
    };

    // `store` holds the logs up to `prefix`.
    Replica(unsigned group, unsigned groups, std::shared_ptr<state::Store> store, Stamp prefix);

    const std::shared_ptr<state::Store>& store() const { return store_; }
    Extent extent();
    size_t logs();

    // On the head, as state::CommitLog. Both raise `needs` to cover what the packet has seen.
    std::optional<Stamp> append(Bytes writes, state::UndoLog& undo, Stamps& needs, ByteBuffer& out);
    void observe(Stamp stamp, Stamps& needs);

    // On the others.
    Arrival replicate(const Log& log, Item item);
    void hear_of(Stamp stamp);
    // The logs in this range that have not arrived. Returns the last stamp that it got to.
    Stamp list_missing(Stamp first, Stamp last, Request& request);

    // Returns how many it appended.
    size_t resend(const Request& request, ByteBuffer& out);
    void prune(const Stamps& commit);

    // These two need the replica to themselves.
    // Keeps the logs that depend on nothing beyond `limit`, and returns how many it took back.
    size_t roll_back(const Stamps& limit);
    // After roll_back(): the state becomes the start of a new epoch's history.
    void renumber();

  private:
    bool apply(Journal::Entry& entry, bool in_order);
    void advance_prefix(std::unique_lock<SpinLock>& lock);

    const unsigned group_;
    const unsigned groups_;
    const std::shared_ptr<state::Store> store_;

    alignas(64) std::atomic<Stamp> stable_;  // The journal's, for readers that take no lock.
    alignas(64) SpinLock lock_;              // No partition's lock is ever taken under it.
    Journal journal_;
    Stamp prefix_;
    Stamp highest_;
    Stamps clock_;  // On the head, that of its latest log.
};

}  // namespace pawl::ftc
