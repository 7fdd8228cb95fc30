#pragma once

#include <deque>
#include <vector>

#include "lib/ftc/items.hh"
#include "lib/state/write.hh"

namespace pawl::ftc {

// The logs of one group that are not yet stable, by stamp. They are kept to be sent again, and to
// be taken back if a recovery finds that something they depend on was lost.
class Journal {
  public:
    static constexpr size_t capacity = 1 << 15;

    struct Entry {
        enum class State : uint8_t { applying, held, applied };

        Stamps clock;
        ByteBuffer item;
        Bytes unapplied;  // Writes, within `item`.
        state::UndoLog undo;
        State state = State::applying;
        Entry* next_spare = nullptr;
    };

    Journal() : slots_(capacity) {}

    // Every log up to this one is gone from here, since no recovery can lose it.
    Stamp stable() const { return stable_; }
    bool has_room_for(Stamp stamp) const { return stamp - stable_ - 1 < capacity; }
    size_t size() const { return size_; }

    Entry* find(Stamp stamp) const {
        return has_room_for(stamp) ? slots_[stamp % capacity] : nullptr;
    }
    // There must be room, and no such entry. The entry stays where it is until it is removed.
    Entry& add(Stamp stamp) {
        Entry* entry = slots_[stamp % capacity] = spare_ != nullptr ? spare_ : make_entry();
        spare_ = entry->next_spare;
        ++size_;
        return *entry;
    }
    void remove_first() { remove(++stable_); }
    void remove(Stamp stamp) {
        Entry* entry = std::exchange(slots_[stamp % capacity], nullptr);
        entry->item.clear();
        entry->undo.clear();
        if (entry->undo.memory() > kept_memory) entry->undo = {};
        entry->next_spare = std::exchange(spare_, entry);
        --size_;
    }
    // It must be empty.
    void restart_after(Stamp stamp) { stable_ = stamp; }

  private:
    static constexpr size_t kept_memory = 4096;

    [[gnu::noinline]] Entry* make_entry() { return &entries_.emplace_back(); }

    Stamp stable_ = 0;
    size_t size_ = 0;
    std::vector<Entry*> slots_;
    std::deque<Entry> entries_;
    Entry* spare_ = nullptr;  // A stack, since the entry used last is still in the cache.
};

}  // namespace pawl::ftc
