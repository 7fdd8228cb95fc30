#include "preload/library/signals.hh"

#include "preload/library/waiting.hh"

// A signal that comes from outside its thread is only noted, and its handler runs at the next wait.

namespace pawl::preload {
namespace {

constinit std::array<struct sigaction, NSIG> handlers{};
constinit std::array<siginfo_t, NSIG> arrivals{};

constexpr uint64_t crashes =
    signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) | signal_bit(SIGABRT);
// Programs also handle these in order to probe their machine.
constexpr uint64_t probes = signal_bit(SIGILL) | signal_bit(SIGTRAP) | signal_bit(SIGSYS);
constexpr uint64_t harmless = signal_bit(SIGCHLD) | signal_bit(SIGURG) | signal_bit(SIGWINCH) |
                              signal_bit(SIGCONT) | signal_bit(SIGSTOP) | signal_bit(SIGTSTP) |
                              signal_bit(SIGTTIN) | signal_bit(SIGTTOU);

bool is_function(const struct sigaction& action) {
    return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void each_thread(auto visit) {
    for (Thread& thread : shared->places()) {
        if (thread.state != Thread::State::free) visit(thread);
    }
}

void set_caught(int signal, bool is_caught) {
    if (self.thread == nullptr) return;
    const uint64_t catches =
        (self.thread->catches & ~signal_bit(signal)) | (is_caught ? signal_bit(signal) : 0);
    each_thread([&](Thread& thread) {
        if (thread.process == self.thread->process) thread.catches = catches;
    });
}

void call_handler(int signal, siginfo_t* info, void* context) {
    const struct sigaction action = handlers[signal];
    if (!is_function(action)) return;
    if ((action.sa_flags & SA_RESETHAND) != 0) {
        handlers[signal] = {};
        REAL(sigaction)(signal, &handlers[signal], nullptr);
        set_caught(signal, false);
    }
    (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(signal, info, context)
                                        : action.sa_handler(signal);
}

void trap(int signal, siginfo_t* info, void* context) {
    if ((signal_bit(signal) & crashes) != 0) {
        // Nothing that the handler does may reach a client or a backup.
        if (shared != nullptr) shared->faulted_process = getpid();
        return call_handler(signal, info, context);
    }
    const bool is_own = info->si_code == SI_TKILL || info->si_code == SI_USER;
    if (!self.takes_turns || (is_own && !self.is_inside && info->si_pid == getpid())) {
        return call_handler(signal, info, context);
    }
    arrivals[signal] = *info;
    self.pending_signals |= signal_bit(signal);
    self.wait_limit = {};
}

// A death that the server asks for comes at the same point on a backup, and so is no crash.
void doom(pid_t target, int signal) {
    if (self.thread == nullptr || signal < 1 || signal >= NSIG ||
        (signal_bit(signal) & (harmless | crashes | probes)) != 0)
        return;
    const pid_t group = target == 0 ? getpgrp() : -target;
    each_thread([&](Thread& thread) {
        const bool is_hit = target > 0     ? thread.process == target
                            : target == -1 ? thread.process != getpid()
                                           : getpgid(thread.process) == group;
        if (is_hit && (thread.catches & signal_bit(signal)) == 0)
            thread.fatal_signals |= signal_bit(signal);
    });
}

long send_signal(pid_t target, int signal) {
    const auto send = [&] {
        doom(target, signal);
        return outcome(REAL(kill)(target, signal));
    };
    // It may be this process that dies, so the record comes first.
    const long result = query(Call::kill, {}, [&] { return outcome(REAL(kill)(target, 0)); });
    if (result < 0 || signal == 0) return result;
    if (shared->mode == Mode::replay) shared->wake_next();
    if (send() == -EINVAL) return -EINVAL;
    // A process's own handler runs before kill() returns.
    if (target == getpid()) await({Call::wait, 0}, [](const timespec*) { return 0; });
    return 0;
}

long wait_for_signal(const sigset_t* set, siginfo_t* info, int64_t timeout) {
    siginfo_t found{};
    bool was_taken = false;
    const long result =
        await({Call::signal, timeout, nullptr, memory_of(&found)}, [&](timespec* limit) {
            was_taken = true;
            return outcome(REAL(syscall)(SYS_rt_sigtimedwait, set, &found, limit, _NSIG / 8));
        });
    if (result == SIGALRM) align_alarm();
    if (result > 0 && !was_taken) discard_signal(result);
    if (result > 0 && info != nullptr) *info = found;
    return result == -EAGAIN && timeout == forever ? -EINTR : result;
}

}  // namespace

int deliverable_signal(const sigset_t* mask) {
    const uint64_t pending = self.pending_signals;
    if (pending == 0) return 0;
    sigset_t own;
    if (mask == nullptr) pthread_sigmask(SIG_BLOCK, nullptr, &own);
    for (int signal = 1; signal < NSIG; ++signal) {
        if ((pending & signal_bit(signal)) != 0 &&
            sigismember(mask != nullptr ? mask : &own, signal) == 0) {
            return signal;
        }
    }
    return 0;
}

void discard_signal(int signal) {
    const sigset_t only = set_of(signal);
    const timespec at_once{};
    REAL(sigtimedwait)(&only, nullptr, &at_once);
    self.pending_signals &= ~signal_bit(signal);
}

bool deliver_signal(int signal, const sigset_t* mask) {
    sigset_t before;
    sigset_t during = handlers[signal].sa_mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &before);
    if (signal == SIGALRM) align_alarm();
    if (shared->mode == Mode::replay) discard_signal(signal);
    self.pending_signals &= ~signal_bit(signal);
    siginfo_t info = arrivals[signal];
    query(Call::signal, memory_of(&info), [] { return 0; });
    info.si_signo = signal;

    const int flags = handlers[signal].sa_flags;
    sigorset(&during, &during, mask != nullptr ? mask : &before);
    if ((flags & SA_NODEFER) == 0) sigaddset(&during, signal);
    pthread_sigmask(SIG_SETMASK, &during, nullptr);
    ucontext_t context{};
    self.is_inside = false;
    call_handler(signal, &info, &context);
    self.is_inside = true;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return (flags & SA_RESTART) != 0;
}

void raise_here(int signal) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    if (sigismember(&blocked, signal) == 0) doom(getpid(), signal);
    if (shared->mode == Mode::replay) shared->wake_next();
    self.is_inside = false;
    REAL(raise)(signal);
    self.is_inside = true;
}

bool is_ignored(int signal) {
    return handlers[signal].sa_handler == SIG_IGN;
}

void forget_survived_signals() {
    if (self.thread->fatal_signals == 0) return;
    sigset_t pending;
    sigpending(&pending);
    uint64_t to_come = signal_bit(SIGKILL);
    for (int signal = 1; signal < NSIG; ++signal) {
        if (sigismember(&pending, signal) == 1) to_come |= signal_bit(signal);
    }
    self.thread->fatal_signals &= to_come & ~self.thread->catches;
}

uint64_t ignored_signals() {
    uint64_t ignored = 0;
    for (int signal = 1; signal < NSIG; ++signal) {
        struct sigaction action {};
        REAL(sigaction)(signal, nullptr, &action);
        if (action.sa_handler == SIG_IGN) ignored |= signal_bit(signal);
    }
    return ignored;
}

HOOK(int, sigaction, int signal, const struct sigaction* action, struct sigaction* old) {
    if (signal < 1 || signal >= NSIG || (signal_bit(signal) & probes) != 0) {
        return REAL(sigaction)(signal, action, old);
    }
    const struct sigaction wanted = action != nullptr ? *action : handlers[signal];
    struct sigaction installed = wanted;
    if (is_function(wanted)) {
        installed.sa_sigaction = trap;
        // Calls within a turn must not fail for it, and waits end even so.
        installed.sa_flags = (wanted.sa_flags | SA_SIGINFO) & ~SA_RESETHAND;
        if (self.takes_turns) installed.sa_flags |= SA_RESTART;
    }
    if (REAL(sigaction)(signal, action != nullptr ? &installed : nullptr, old) < 0) return -1;
    if (old != nullptr && old->sa_sigaction == trap) *old = handlers[signal];
    if (action == nullptr) return 0;
    handlers[signal] = wanted;
    set_caught(signal, wanted.sa_handler != SIG_DFL);
    return 0;
}

static sighandler_t set_handler(int signal, sighandler_t handler, int flags) {
    struct sigaction action {};
    struct sigaction old {};
    action.sa_handler = handler;
    action.sa_flags = flags;
    return hook_sigaction(signal, &action, &old) < 0 ? SIG_ERR : old.sa_handler;
}

HOOK(sighandler_t, signal, int signal, sighandler_t handler) {
    return set_handler(signal, handler, SA_RESTART);
}
ALIAS(signal, bsd_signal);

// What signal() is in strict ISO C.
HOOK(sighandler_t, sysv_signal, int signal, sighandler_t handler) {
    return set_handler(signal, handler, static_cast<int>(SA_RESETHAND | SA_NODEFER));
}
ALIAS(sysv_signal, __sysv_signal);

HOOK(int, kill, pid_t target, int signal) {
    if (!self.takes_turns) doom(target, signal);
    ENTER(kill, target, signal);
    return inside.finish(send_signal(target, signal));
}

HOOK(int, killpg, pid_t group, int signal) {
    return hook_kill(-group, signal);
}

HOOK(int, raise, int signal) {
    doom(getpid(), signal);
    if (const Inside inside(nullptr); inside && shared->mode == Mode::replay) shared->wake_next();
    return REAL(raise)(signal);
}

HOOK(int, sigtimedwait, const sigset_t* set, siginfo_t* info, const timespec* timeout) {
    ENTER(sigtimedwait, set, info, timeout);
    return inside.finish(wait_for_signal(set, info, from_timespec(timeout)));
}

HOOK(int, sigwaitinfo, const sigset_t* set, siginfo_t* info) {
    return hook_sigtimedwait(set, info, nullptr);
}

HOOK(int, sigwait, const sigset_t* set, int* signal) {
    ENTER(sigwait, set, signal);
    long result = -EINTR;
    while (result == -EINTR) result = wait_for_signal(set, nullptr, forever);
    if (result > 0) *signal = result;
    return result > 0 ? 0 : -result;
}

}  // namespace pawl::preload
