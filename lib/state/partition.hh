#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace pawl::state {

inline constexpr size_t partition_count = 256;

// Something that holds locks. It must outlive every thread that could meet one of them.
struct alignas(64) Locker {
    std::atomic<uint64_t> birth = 0;  // The lower is the older.
    std::atomic<bool> wounded = false;
};

// The unit of locking and of ordering. A key's hash picks its partition, whatever its table.
class alignas(64) Partition {
  public:
    // For a holder that waits for nothing else meanwhile, and so cannot be part of a deadlock.
    void lock();
    void unlock() { owner_.store(nullptr, std::memory_order_release); }

    // Wound-wait: the older wounds a younger holder, and both wait. Returns false if `locker` is
    // wounded while it waits, and it must then release all that it holds.
    bool lock_for(Locker& locker) { return try_lock(locker) || wait_for_lock(locker); }
    bool is_held_by(const Locker& locker) const {
        return owner_.load(std::memory_order_relaxed) == &locker;
    }

    uint32_t version = 0;     // Counts writes: this partition's element of the dependency vector.
    uint64_t last_write = 0;  // On a head, the stamp of the latest log that wrote here.

  private:
    bool try_lock(Locker& locker) {
        Locker* nobody = nullptr;
        return owner_.compare_exchange_strong(nobody, &locker, std::memory_order_acq_rel);
    }
    bool wait_for_lock(Locker& locker);

    std::atomic<Locker*> owner_ = nullptr;
};

}  // namespace pawl::state
