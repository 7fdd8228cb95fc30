#pragma once

#include "preload/library/hook.hh"

namespace pawl::preload {

inline sigset_t set_of(int signal) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    return only;
}

// A signal that has come and that `mask` lets through, or zero. No mask means the thread's own.
int deliverable_signal(const sigset_t* mask);
// Runs its handler. Returns whether that asks for an interrupted call to be restarted.
bool deliver_signal(int signal, const sigset_t* mask);
// Takes away a backup's own copy of it, which would come after a takeover.
void discard_signal(int signal);
// Sends it to this thread, as the kernel would have.
void raise_here(int signal);
bool is_ignored(int signal);
// A new program keeps these, and no handler.
uint64_t ignored_signals();
// A signal that was blocked may have been fetched, and a later death is then a crash again.
void forget_survived_signals();

}  // namespace pawl::preload
