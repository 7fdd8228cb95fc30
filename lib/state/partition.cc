#include "lib/state/partition.hh"

#include "lib/base/spin_lock.hh"

namespace pawl::state {
namespace {

constinit Locker brief_holder;

}  // namespace

void Partition::lock() {
    for (Backoff backoff; !try_lock(brief_holder);) backoff.wait();
}

bool Partition::wait_for_lock(Locker& locker) {
    const uint64_t birth = locker.birth.load(std::memory_order_relaxed);
    for (Backoff backoff;; backoff.wait()) {
        Locker* holder = owner_.load(std::memory_order_acquire);
        if (holder == nullptr) {
            if (try_lock(locker)) return true;
        } else if (locker.wounded.load(std::memory_order_relaxed)) {
            return false;
        } else if (holder->birth.load(std::memory_order_relaxed) > birth) {
            holder->wounded.store(true, std::memory_order_relaxed);
        }
    }
}

}  // namespace pawl::state
