#include <sched.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/utsname.h>

#include <cstdarg>
#include <cstdlib>

#include "preload/library/waiting.hh"

// Randomness, and what the server asks about its machine.

// jemalloc's.
extern "C" int mallctl(const char* name, void* old, size_t* old_size, void* value, size_t size);

namespace pawl::preload {
namespace {

// As getentropy(3) has it.
constexpr size_t max_entropy = 256;

long fill_randomly(void* bytes, size_t size) {
    for (size_t done = 0; done < size; done += Record::max_size) {
        const Memory part =
            memory_at(bytes, size).subspan(done, std::min(size - done, Record::max_size));
        const long result = query(Call::random, part, [&]() -> long {
            for (Memory rest = part; !rest.empty();) {
                const long count = outcome(REAL(getrandom)(rest.data(), rest.size(), 0));
                if (count < 0 && count != -EINTR) return count;
                rest = rest.subspan(std::max(count, 0L));
            }
            return 0;
        });
        if (result < 0) return result;
    }
    return size;
}

long ask(Memory out, auto call) {
    return query(Call::system_fact, out, [&] { return outcome(call()); });
}

// For the runtimes that make their own locks.
long wait_on_futex(const std::array<long, 6>& words) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* time = reinterpret_cast<const timespec*>(words[3]);
    const bool has_deadline = (words[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    const clockid_t clock =
        (words[1] & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    const int64_t timeout = has_deadline ? time_until(clock, time) : from_timespec(time);
    const long operation = FUTEX_WAIT | (words[1] & FUTEX_PRIVATE_FLAG);
    return await({Call::park, timeout}, [&](const timespec* limit) -> long {
        const long result = outcome(REAL(syscall)(SYS_futex, words[0], operation, words[2], limit));
        return result == -ETIMEDOUT && deliverable_signal(nullptr) != 0 ? -EINTR : result;
    });
}

}  // namespace

HOOK(ssize_t, getrandom, void* bytes, size_t size, unsigned flags) {
    ENTER(getrandom, bytes, size, flags);
    return inside.finish(fill_randomly(bytes, size));
}

HOOK(int, getentropy, void* bytes, size_t size) {
    if (size > max_entropy) {
        errno = EIO;
        return -1;
    }
    return hook_getrandom(bytes, size, 0) < 0 ? -1 : 0;
}

HOOK(void, arc4random_buf, void* bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        done +=
            std::max<ssize_t>(hook_getrandom(static_cast<char*>(bytes) + done, size - done, 0), 0);
    }
}

HOOK(uint32_t, arc4random) {
    uint32_t number = 0;
    hook_arc4random_buf(&number, sizeof number);
    return number;
}

HOOK(uint32_t, arc4random_uniform, uint32_t bound) {
    ENTER(arc4random_uniform, bound);
    return query(Call::random, {}, [&] { return REAL(arc4random_uniform)(bound); });
}

HOOK(long, syscall, long number, ...) {
    std::array<long, 6> words{};
    va_list rest;
    va_start(rest, number);
    for (long& word : words) word = va_arg(rest, long);
    va_end(rest);
    ENTER(syscall, number, words[0], words[1], words[2], words[3], words[4], words[5]);
    if (number == SYS_getrandom) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        return inside.finish(fill_randomly(reinterpret_cast<void*>(words[0]), words[1]));
    }
    // The kernel would make their reads and writes unseen.
    if (number == SYS_io_uring_setup || number == SYS_io_setup) return inside.finish(-ENOSYS);
    const long operation = words[1] & FUTEX_CMD_MASK;
    if (number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET)) {
        return inside.finish(wait_on_futex(words));
    }
    const long result =
        outcome(REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]));
    // How many a futex has woken depends on whether they were really asleep.
    return inside.finish(number == SYS_futex ? query(Call::park, {}, [&] { return result; })
                                             : result);
}

HOOK(long, sysconf, int name) {
    const bool varies = name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF ||
                        name == _SC_PHYS_PAGES || name == _SC_AVPHYS_PAGES || name == _SC_OPEN_MAX;
    if (!varies) return REAL(sysconf)(name);
    ENTER(sysconf, name);
    return inside.finish(ask({}, [&] { return REAL(sysconf)(name); }));
}

HOOK(int, uname, utsname* out) {
    ENTER(uname, out);
    return inside.finish(ask(memory_of(out), [&] { return REAL(uname)(out); }));
}

HOOK(int, gethostname, char* name, size_t size) {
    ENTER(gethostname, name, size);
    return inside.finish(ask(memory_at(name, std::min<size_t>(size, HOST_NAME_MAX + 1)),
                             [&] { return REAL(gethostname)(name, size); }));
}

RESERVED_HOOK(int, __, gethostname_chk, char* name, size_t size, size_t room) {
    check_room(size, room);
    return hook_gethostname(name, size);
}

HOOK(int, sysinfo, struct sysinfo* out) {
    ENTER(sysinfo, out);
    return inside.finish(ask(memory_of(out), [&] { return REAL(sysinfo)(out); }));
}

HOOK(int, getrusage, int who, rusage* out) {
    ENTER(getrusage, who, out);
    return inside.finish(ask(memory_of(out), [&] { return REAL(getrusage)(who, out); }));
}

HOOK(int, getrlimit, int resource, rlimit* out) {
    ENTER(getrlimit, resource, out);
    return inside.finish(ask(memory_of(out), [&] { return REAL(getrlimit)(resource, out); }));
}
ALIAS(getrlimit, getrlimit64);

HOOK(clock_t, times, tms* out) {
    ENTER(times, out);
    return inside.finish(ask(memory_of(out), [&] { return REAL(times)(out); }));
}

HOOK(int, getloadavg, double* loads, int count) {
    ENTER(getloadavg, loads, count);
    return inside.finish(ask(memory_at(loads, std::clamp(count, 0, 3) * sizeof *loads),
                             [&] { return REAL(getloadavg)(loads, count); }));
}

HOOK(int, sched_getaffinity, pid_t pid, size_t size, cpu_set_t* out) {
    ENTER(sched_getaffinity, pid, size, out);
    return inside.finish(
        ask(memory_at(out, size), [&] { return REAL(sched_getaffinity)(pid, size, out); }));
}

HOOK(int, sched_getcpu) {
    ENTER(sched_getcpu);
    return inside.finish(ask({}, [] { return REAL(sched_getcpu)(); }));
}

HOOK(pid_t, getppid) {
    ENTER(getppid);
    return ask({}, [] { return REAL(getppid)(); });
}

HOOK(int, mallctl, const char* name, void* old, size_t* old_size, void* value, size_t size) {
    // A program may ask for it only to learn whether it has jemalloc.
    if (REAL(mallctl) == nullptr) return ENOENT;
    ENTER(mallctl, name, old, old_size, value, size);
    // Those threads would take pids at moments that no record holds.
    if (std::strcmp(name, "background_thread") == 0 && value != nullptr) return 0;
    const int error = REAL(mallctl)(name, old, old_size, value, size);
    if (std::strncmp(name, "stats.", std::strlen("stats.")) != 0 || old == nullptr) return error;
    return query(Call::system_fact, memory_at(old, *old_size), [&] { return error; });
}

}  // namespace pawl::preload
