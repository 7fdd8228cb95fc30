#include "preload/library/waiting.hh"

#include <poll.h>
#include <sched.h>

namespace pawl::preload {
namespace {

long sleep_for(int64_t duration, const sigset_t* mask = nullptr, timespec* rest = nullptr) {
    timespec left{};
    const long result = await({Call::wait, duration, mask, memory_of(&left)}, [&](timespec* limit) {
        const long slept = outcome(REAL(syscall)(SYS_ppoll, nullptr, 0, limit, mask, _NSIG / 8));
        left = *limit;
        return slept;
    });
    if (rest != nullptr && result == -EINTR) *rest = left;
    return result;
}

bool is_valid(const timespec& time) {
    return time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < second;
}

}  // namespace

long park_at(Bell& bell, uint32_t rings, int64_t timeout) {
    return await({Call::park, timeout}, [&](const timespec* limit) -> long {
        errno = 0;
        bell.wait(rings, limit);
        if (bell.count != rings) return 1;
        // A signal, too, shortens the limit.
        return errno == ETIMEDOUT && deliverable_signal(nullptr) == 0 ? -ETIMEDOUT : -EINTR;
    });
}

long park(const void* address, int64_t timeout) {
    Bell& bell = parking_for(address);
    return park_at(bell, bell.count, timeout);
}

void unpark(const void* address) {
    const Inside inside(nullptr);
    if (shared != nullptr) parking_for(address).ring();
}

HOOK(int, nanosleep, const timespec* duration, timespec* rest) {
    ENTER(nanosleep, duration, rest);
    if (!is_valid(*duration)) return inside.finish(-EINVAL);
    return inside.finish(sleep_for(nanoseconds_of(*duration), nullptr, rest));
}

HOOK(int, clock_nanosleep, clockid_t clock, int flags, const timespec* time, timespec* rest) {
    ENTER(clock_nanosleep, clock, flags, time, rest);
    if (!is_valid(*time)) return EINVAL;
    if ((flags & TIMER_ABSTIME) != 0) return -sleep_for(time_until(clock, time));
    return -sleep_for(nanoseconds_of(*time), nullptr, rest);
}

HOOK(int, usleep, useconds_t duration) {
    ENTER(usleep, duration);
    return inside.finish(sleep_for(int64_t{duration} * 1000));
}

HOOK(unsigned, sleep, unsigned duration) {
    ENTER(sleep, duration);
    timespec rest{};
    sleep_for(duration * second, nullptr, &rest);
    return rest.tv_sec;
}

HOOK(int, pause) {
    ENTER(pause);
    sleep_for(forever);
    return inside.finish(-EINTR);
}

HOOK(int, sigsuspend, const sigset_t* mask) {
    ENTER(sigsuspend, mask);
    sleep_for(forever, mask);
    return inside.finish(-EINTR);
}

HOOK(int, sched_yield) {
    ENTER(sched_yield);
    sleep_for(0);
    return 0;
}

}  // namespace pawl::preload
