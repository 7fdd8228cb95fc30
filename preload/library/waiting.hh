#pragma once

#include "preload/library/clocks.hh"
#include "preload/library/log.hh"
#include "preload/library/signals.hh"

// The places where a thread gives up its turn. They are also the only ones where a signal's handler
// runs, so that it runs at the same point on a backup.

namespace pawl::preload {

struct Wait {
    Call call;
    int64_t timeout = forever;
    const sigset_t* mask = nullptr;  // The signals blocked while it lasts.
    Memory out{};
    size_t out_per_result = 0;  // If only so much of `out` is filled for each unit of the result.
};

// `block` takes the timeout, must have no effect that another thread could see, and is not called
// on a backup. A signal turns a result of zero into EINTR.
long await(const Wait& wait, auto block) {
    long result = 0;
    int signal = 0;
    forget_survived_signals();
    if (const auto replayed = Replayed::after_others(wait.call); replayed) {
        result = replayed.into(wait.out);
        signal = replayed->signal;
    } else {
        self.wait_limit = timespec_of(std::max<int64_t>(wait.timeout, 0));
        if (deliverable_signal(wait.mask) != 0) self.wait_limit = {};
        result = block(&self.wait_limit);
        take_turn();
        signal = deliverable_signal(wait.mask);
        if (signal != 0 && result == 0) result = -EINTR;
        const size_t filled = wait.out_per_result * std::max(result, 0L);
        record(wait.call, result, wait.out_per_result != 0 ? wait.out.first(filled) : wait.out,
               signal);
    }
    self.may_restart = signal == 0 || deliver_signal(signal, wait.mask);
    return result;
}

// The same object has the same place in its page in every process.
inline Bell& parking_for(const void* address) {
    return shared->parking[reinterpret_cast<uintptr_t>(address) % 4096 / 8];
}

// Waits until another thread calls unpark() for the address, or for one like it. Returns ETIMEDOUT
// or EINTR, negated, or else something positive.
long park(const void* address, int64_t timeout);
// The same, but it misses no wake-up since the bell had rung so often.
long park_at(Bell& bell, uint32_t rings, int64_t timeout);
void unpark(const void* address);

}  // namespace pawl::preload
