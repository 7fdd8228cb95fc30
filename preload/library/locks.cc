#include <fcntl.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/sem.h>

#include <cstdarg>

#include "preload/library/waiting.hh"

// A lock is only ever tried, within a turn, so it goes to the same thread on a backup. One that is
// taken gives up the turn, and is tried again.

namespace pawl::preload {
namespace {

// Nobody announces that a lock's owner has died, or has closed the file.
constexpr int64_t mutex_patience = 100 * millisecond;
constexpr int64_t file_patience = 10 * millisecond;

constinit char any_file = 0;
constinit char any_semaphore = 0;

// `attempt` returns `busy`, or else the result. A signal interrupts only a semaphore, for which
// that is EAGAIN.
int acquire(const void* lock, int busy, clockid_t clock, const timespec* deadline, auto attempt) {
    while (true) {
        const uint32_t rings = parking_for(lock).count;
        if (const int result = attempt(); result != busy) return result;
        // Whether the time is up must come out the same on a backup.
        const auto is_late = [&] { return time_until(clock, deadline) <= 0; };
        if (deadline != nullptr && query(Call::clock, {}, is_late) != 0) return ETIMEDOUT;
        const int64_t limit = std::min(time_until(clock, deadline), mutex_patience);
        park_at(parking_for(lock), rings, limit);
        if (!self.may_restart && busy == EAGAIN) return EINTR;
    }
}

int lock_mutex(pthread_mutex_t* mutex, clockid_t clock = CLOCK_REALTIME,
               const timespec* deadline = nullptr) {
    return acquire(mutex, EBUSY, clock, deadline, [&] {
        const int result = pthread_mutex_trylock(mutex);
        if (result != EBUSY || mutex->__data.__owner != gettid()) return result;
        // Some kinds refuse their owner, and the others wait for another thread to unlock them.
        const timespec past{};
        const int again = REAL(pthread_mutex_timedlock)(mutex, &past);
        return again == ETIMEDOUT ? EBUSY : again;
    });
}

// A condition may wake without cause, so the waiters need no queue.
int wait_on(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
            const timespec* deadline) {
    const int64_t timeout = time_until(clock, deadline);
    Bell& bell = parking_for(condition);
    const uint32_t rings = bell.count;
    REAL(pthread_mutex_unlock)(mutex);
    unpark(mutex);
    const long woken = park_at(bell, rings, timeout);
    const int error = lock_mutex(mutex);
    return error == 0 && woken == -ETIMEDOUT ? ETIMEDOUT : error;
}

long take_semaphore(sem_t* semaphore, clockid_t clock, const timespec* deadline) {
    return -acquire(semaphore, EAGAIN, clock, deadline,
                    [&] { return sem_trywait(semaphore) == 0 ? 0 : errno; });
}

// A process gives up these locks as it exits, outside its turn, so each attempt is recorded.
long take_kernel_lock(const void* kind, bool may_wait, auto attempt, auto insist) {
    while (true) {
        const long result = act(Call::file_lock, attempt, [&](long) { insist(); });
        const bool is_busy = result == -EAGAIN || result == -EACCES;
        if (result >= 0) unpark(kind);
        if (!is_busy || !may_wait) return result;
        park(kind, file_patience);
        if (!self.may_restart) return -EINTR;
    }
}

long lock_range(int fd, int command, struct flock* range) {
    const bool is_ofd = command == F_OFD_SETLK || command == F_OFD_SETLKW;
    return take_kernel_lock(
        &any_file, command == F_SETLKW || command == F_OFD_SETLKW,
        [&] { return outcome(REAL(fcntl)(fd, is_ofd ? F_OFD_SETLK : F_SETLK, range)); },
        [&] {
            REAL(fcntl)
            (fd, is_ofd ? F_OFD_SETLKW : F_SETLKW, range);
        });
}

}  // namespace

HOOK(int, pthread_mutex_lock, pthread_mutex_t* mutex) {
    ENTER(pthread_mutex_lock, mutex);
    return lock_mutex(mutex);
}

HOOK(int, pthread_mutex_timedlock, pthread_mutex_t* mutex, const timespec* deadline) {
    ENTER(pthread_mutex_timedlock, mutex, deadline);
    return lock_mutex(mutex, CLOCK_REALTIME, deadline);
}

HOOK(int, pthread_mutex_clocklock, pthread_mutex_t* mutex, clockid_t clock,
     const timespec* deadline) {
    ENTER(pthread_mutex_clocklock, mutex, clock, deadline);
    return lock_mutex(mutex, clock, deadline);
}

HOOK(int, pthread_mutex_unlock, pthread_mutex_t* mutex) {
    const int result = REAL(pthread_mutex_unlock)(mutex);
    if (!is_in_allocator(__builtin_return_address(0))) unpark(mutex);
    return result;
}

HOOK(int, pthread_cond_wait, pthread_cond_t* condition, pthread_mutex_t* mutex) {
    ENTER(pthread_cond_wait, condition, mutex);
    return wait_on(condition, mutex, CLOCK_REALTIME, nullptr);
}

HOOK(int, pthread_cond_timedwait, pthread_cond_t* condition, pthread_mutex_t* mutex,
     const timespec* deadline) {
    ENTER(pthread_cond_timedwait, condition, mutex, deadline);
    // No function says which clock a condition has. This is where glibc keeps it.
    const bool is_monotonic = (condition->__data.__wrefs & 2) != 0;
    return wait_on(condition, mutex, is_monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME, deadline);
}

HOOK(int, pthread_cond_clockwait, pthread_cond_t* condition, pthread_mutex_t* mutex,
     clockid_t clock, const timespec* deadline) {
    ENTER(pthread_cond_clockwait, condition, mutex, clock, deadline);
    return wait_on(condition, mutex, clock, deadline);
}

HOOK(int, pthread_cond_signal, pthread_cond_t* condition) {
    unpark(condition);
    return REAL(pthread_cond_signal)(condition);
}

HOOK(int, pthread_cond_broadcast, pthread_cond_t* condition) {
    unpark(condition);
    return REAL(pthread_cond_broadcast)(condition);
}

HOOK(int, pthread_rwlock_rdlock, pthread_rwlock_t* lock) {
    ENTER(pthread_rwlock_rdlock, lock);
    return acquire(lock, EBUSY, 0, nullptr, [&] { return pthread_rwlock_tryrdlock(lock); });
}

HOOK(int, pthread_rwlock_wrlock, pthread_rwlock_t* lock) {
    ENTER(pthread_rwlock_wrlock, lock);
    return acquire(lock, EBUSY, 0, nullptr, [&] { return pthread_rwlock_trywrlock(lock); });
}

HOOK(int, pthread_rwlock_clockrdlock, pthread_rwlock_t* lock, clockid_t clock,
     const timespec* deadline) {
    ENTER(pthread_rwlock_clockrdlock, lock, clock, deadline);
    return acquire(lock, EBUSY, clock, deadline, [&] { return pthread_rwlock_tryrdlock(lock); });
}

HOOK(int, pthread_rwlock_timedrdlock, pthread_rwlock_t* lock, const timespec* deadline) {
    return hook_pthread_rwlock_clockrdlock(lock, CLOCK_REALTIME, deadline);
}

HOOK(int, pthread_rwlock_clockwrlock, pthread_rwlock_t* lock, clockid_t clock,
     const timespec* deadline) {
    ENTER(pthread_rwlock_clockwrlock, lock, clock, deadline);
    return acquire(lock, EBUSY, clock, deadline, [&] { return pthread_rwlock_trywrlock(lock); });
}

HOOK(int, pthread_rwlock_timedwrlock, pthread_rwlock_t* lock, const timespec* deadline) {
    return hook_pthread_rwlock_clockwrlock(lock, CLOCK_REALTIME, deadline);
}

HOOK(int, pthread_rwlock_unlock, pthread_rwlock_t* lock) {
    const int result = REAL(pthread_rwlock_unlock)(lock);
    unpark(lock);
    return result;
}

HOOK(int, sem_wait, sem_t* semaphore) {
    ENTER(sem_wait, semaphore);
    return inside.finish(take_semaphore(semaphore, CLOCK_REALTIME, nullptr));
}

HOOK(int, sem_timedwait, sem_t* semaphore, const timespec* deadline) {
    ENTER(sem_timedwait, semaphore, deadline);
    return inside.finish(take_semaphore(semaphore, CLOCK_REALTIME, deadline));
}

HOOK(int, sem_clockwait, sem_t* semaphore, clockid_t clock, const timespec* deadline) {
    ENTER(sem_clockwait, semaphore, clock, deadline);
    return inside.finish(take_semaphore(semaphore, clock, deadline));
}

HOOK(int, sem_post, sem_t* semaphore) {
    const int result = REAL(sem_post)(semaphore);
    unpark(semaphore);
    return result;
}

HOOK(int, semop, int set, sembuf* operations, size_t count) {
    ENTER(semop, set, operations, count);
    const timespec at_once{};
    const bool may_wait = count > 0 && (operations[0].sem_flg & IPC_NOWAIT) == 0;
    return inside.finish(take_kernel_lock(
        &any_semaphore, may_wait,
        [&] { return outcome(semtimedop(set, operations, count, &at_once)); },
        [&] {
            while (REAL(semop)(set, operations, count) < 0 && errno == EINTR) continue;
        }));
}

HOOK(int, flock, int fd, int operation) {
    ENTER(flock, fd, operation);
    return inside.finish(take_kernel_lock(
        &any_file, (operation & LOCK_NB) == 0,
        [&] { return outcome(REAL(flock)(fd, operation | LOCK_NB)); },
        [&] {
            REAL(flock)
            (fd, operation & ~LOCK_NB);
        }));
}

HOOK(int, fcntl, int fd, int command, ...) {
    va_list rest;
    va_start(rest, command);
    auto* range = va_arg(rest, struct flock*);
    va_end(rest);
    ENTER(fcntl, fd, command, range);
    const auto make = [&] { return outcome(REAL(fcntl)(fd, command, range)); };
    switch (command) {
        case F_SETLK:
        case F_SETLKW:
        case F_OFD_SETLK:
        case F_OFD_SETLKW: return inside.finish(lock_range(fd, command, range));
        case F_GETLK:
        case F_OFD_GETLK: return inside.finish(query(Call::file_lock, memory_of(range), make));
        // Its result may be a negative number.
        case F_GETOWN: return REAL(fcntl)(fd, command);
        default: return inside.finish(make());
    }
}
ALIAS(fcntl, fcntl64);

HOOK(int, lockf, int fd, int command, off_t length) {
    if (command == F_TEST) return REAL(lockf)(fd, command, length);
    struct flock range {};
    range.l_type = command == F_ULOCK ? F_UNLCK : F_WRLCK;
    range.l_whence = SEEK_CUR;
    range.l_len = length;
    return hook_fcntl(fd, command == F_LOCK ? F_SETLKW : F_SETLK, &range);
}
ALIAS(lockf, lockf64);

}  // namespace pawl::preload
