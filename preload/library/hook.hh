#pragma once

#include <dlfcn.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <span>
#include <utility>

#include "preload/shared.hh"

// How a function of the C library is replaced. Nothing here allocates, so that the server's heap is
// the same whether it records or replays.

// Defines what the server gets for `name`.
#define HOOK(type, name, ...) RESERVED_HOOK(type, , name, __VA_ARGS__)

// The same for a name that starts with underscores, which the hook's own must not have.
#define RESERVED_HOOK(type, underscores, name, ...)                                           \
    extern "C"                                                                                \
        [[gnu::visibility("default")]] type hook_##name(__VA_ARGS__) asm(#underscores #name); \
    type hook_##name(__VA_ARGS__)

// Gives a hook a second name.
#define ALIAS(name, other) \
    asm(".globl " #other "\n.type " #other ", %function\n.set " #other ", " #name)

// The C library's own function.
#define REAL(name)                                                 \
    reinterpret_cast<decltype(&::name)>([] {                       \
        static std::atomic<void*> real_address;                    \
        if (!real_address) real_address = dlsym(RTLD_NEXT, #name); \
        return real_address.load(std::memory_order_relaxed);       \
    }())

// Starts a hook. It declares `inside`, and passes the call on if it is not to be recorded.
#define ENTER(name, ...)                                             \
    const pawl::preload::Inside inside(__builtin_return_address(0)); \
    if (!inside) return REAL(name)(__VA_ARGS__)

namespace pawl::preload {

struct Self {
    Thread* thread;  // Null in a thread that the wrapper does not follow.
    bool takes_turns;
    bool is_inside;
    Thread* child;  // Of the fork in progress.
    sigset_t mask_before_fork;
    int exit_rounds;
    Shared::Clock cpu_clock;

    timespec wait_limit;  // Where the kernel reads it, so that a signal can still shorten it.
    std::atomic<uint64_t> pending_signals;
    bool may_restart;  // The handler that ended the last wait asked for that, or there was none.
};
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it starts as zeros.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Self self;
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers)
extern constinit Shared* shared;

// An allocator's calls depend on its addresses, and the server never sees their results.
bool is_in_allocator(const void* code);

// A hook's own calls pass through, and the server sees only the errno that the hook means.
class Inside {
  public:
    explicit Inside(const void* caller)
        : is_entered_(self.takes_turns && !self.is_inside && !is_in_allocator(caller)) {
        if (!is_entered_) return;
        self.is_inside = true;
        errno_ = errno;
    }
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;
    ~Inside() {
        if (!is_entered_) return;
        self.is_inside = false;
        errno = errno_;
    }

    explicit operator bool() const { return is_entered_; }
    // From a negated errno to the C library's way.
    long finish(long result) const {
        if (result >= 0) return result;
        errno_ = static_cast<int>(-result);
        return -1;
    }

  private:
    bool is_entered_;
    mutable int errno_ = 0;
};

// The other way round.
inline long outcome(long result) {
    return result < 0 ? -errno : result;
}

// For the variants that _FORTIFY_SOURCE calls.
inline void check_room(size_t size, size_t room) {
    if (size > room) std::abort();
}

using Memory = std::span<std::byte>;

inline Memory memory_at(void* start, size_t size) {
    return {static_cast<std::byte*>(start), start != nullptr ? size : 0};
}

template <class T>
Memory memory_of(T* object) {
    return memory_at(object, sizeof(T));
}

inline constexpr int64_t second = 1'000'000'000;
inline constexpr int64_t millisecond = 1'000'000;
inline constexpr int64_t forever = INT64_MAX;

inline int64_t nanoseconds_of(const timespec& time) {
    return time.tv_sec >= forever / second ? forever : time.tv_sec * second + time.tv_nsec;
}

inline int64_t from_timespec(const timespec* timeout) {
    return timeout == nullptr ? forever : nanoseconds_of(*timeout);
}

inline timespec timespec_of(int64_t nanoseconds) {
    return {nanoseconds / second, nanoseconds % second};
}

}  // namespace pawl::preload
