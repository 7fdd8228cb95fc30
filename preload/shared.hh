#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdint>
#include <cstring>
#include <span>

// The memory that a wrapped server's processes share with each other and with their node.
// The server may write anything here, so the node checks all that it reads.

namespace pawl::preload {

// In the server's own mounts.
inline constexpr const char* own_directory = "/dev/shm/.pawl";
inline constexpr const char* shared_path = "/dev/shm/.pawl/shared";
inline constexpr const char* library_path = "/dev/shm/.pawl/libpawl-fttcp.so";
// An abstract datagram socket in its network. A message makes the node look at this memory, and
// one with a socket asks for a larger send buffer on it.
inline constexpr std::array<char, 11> doorbell_name = {'\0', 'p', 'a', 'w', 'l', '-',
                                                       'f',  't', 't', 'c', 'p'};

enum class Mode : uint32_t {
    record,
    replay,
    watch,  // Only the threads' lives are followed.
};

// Numbered for the log: add new ones at the end.
enum class Call : uint8_t {
    start,
    exit,
    spawn,
    signal,
    kill,
    reap,
    wait,
    park,
    poll,
    select,
    epoll,
    accept,
    read,
    write,
    socket_option,
    connect,
    clock,
    random,
    file_status,
    directory,
    file_lock,
    system_fact,
};
inline constexpr std::array call_names = {
    "start", "exit",   "spawn",       "signal",    "kill",      "reap",       "wait",    "park",
    "poll",  "select", "epoll",       "accept",    "read",      "write",      "sockopt", "connect",
    "clock", "random", "file status", "directory", "file lock", "system fact"};

// Followed by `size` bytes. An accept's are those of Accepted.
struct Record {
    static constexpr size_t max_size = 64 << 10;

    int64_t result = 0;  // Or an errno, negated.
    uint32_t size = 0;
    uint16_t thread = 0;
    Call call{};
    uint8_t signal = 0;  // A handler runs before the call returns.
};

// Both in IPv6's form, and in network order.
struct Accepted {
    std::array<uint8_t, 16> local_address{};
    std::array<uint8_t, 16> remote_address{};
    uint16_t local_port = 0;
    uint16_t remote_port = 0;
};

// From one writer to one reader. Which of them is the node depends on the mode.
struct Ring {
    static constexpr size_t capacity = 4 << 20;

    void copy_out(uint64_t position, void* out, size_t size) const {
        const size_t at = position % capacity;
        const size_t first = std::min(size, capacity - at);
        if (size == 0) return;
        std::memcpy(out, &bytes[at], first);
        std::memcpy(static_cast<uint8_t*>(out) + first, bytes.data(), size - first);
    }
    void copy_in(uint64_t position, const void* in, size_t size) {
        const size_t at = position % capacity;
        const size_t first = std::min(size, capacity - at);
        if (size == 0) return;
        std::memcpy(&bytes[at], in, first);
        std::memcpy(bytes.data(), static_cast<const uint8_t*>(in) + first, size - first);
    }
    Record record_at(uint64_t position) const {
        Record record;
        copy_out(position, &record, sizeof record);
        return record;
    }

    alignas(64) std::atomic<uint64_t> head;
    alignas(64) std::atomic<uint64_t> tail;
    alignas(64) std::array<uint8_t, capacity> bytes;
};

// A futex that counts its rings, so that none is missed between a look and a wait.
struct Bell {
    void ring() {
        ++count;
        if (sleepers > 0) syscall(SYS_futex, &count, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
    }
    void wait(uint32_t seen, const timespec* limit) {
        ++sleepers;
        syscall(SYS_futex, &count, FUTEX_WAIT, seen, limit, nullptr, 0);
        --sleepers;
    }

    std::atomic<uint32_t> count;
    std::atomic<uint32_t> sleepers;
};

inline void make_robust(pthread_mutex_t& mutex, int protocol) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutex_init(&mutex, &attributes);
}

constexpr uint64_t signal_bit(int signal) {
    return uint64_t{1} << (signal - 1);
}

struct alignas(64) Thread {
    enum class State : uint32_t {
        free,
        starting,  // It is being made, or is running a new program, and holds no lifeline.
        running,
    };

    // Linux marks a dead thread's robust mutexes before it closes its sockets.
    bool has_died() const {
        return (__atomic_load_n(&lifeline.__data.__lock, __ATOMIC_SEQ_CST) & FUTEX_OWNER_DIED) != 0;
    }

    bool may_die() const { return is_excused || fatal_signals != 0; }

    pthread_mutex_t lifeline;
    std::atomic<State> state;
    std::atomic<pid_t> process;           // Zero until it is known.
    std::atomic<uint64_t> fatal_signals;  // Those that the server itself has sent it.
    std::atomic<bool> is_excused;   // An exec is about to end it, or the node has accepted its end.
    std::atomic<uint32_t> starts;   // Tells one stay in `starting` from the next.
    std::atomic<uint64_t> catches;  // The signals that its process handles or ignores.
    pthread_t handle;
    Bell bell;
};

struct Shared {
    static constexpr size_t max_threads = 4096;
    static constexpr size_t clock_count = 12;

    // Wakes the thread whose record is next, and the one that may be waiting for its own.
    void wake_next() {
        const uint64_t head = ring.head;
        if (head != ring.tail) threads[ring.record_at(head).thread % max_threads].bell.ring();
        threads[holder % max_threads].bell.ring();
    }
    size_t thread_count() const { return std::min<size_t>(threads_used, max_threads); }
    // The places that have ever been taken, some of which are free again.
    std::span<Thread> places() { return std::span(threads).first(thread_count()); }
    void wake_all() {
        for (Thread& thread : places()) thread.bell.ring();
    }

    // The node sets these.
    std::atomic<Mode> mode;                 // But the server itself goes from `replay` to `record`,
    std::atomic<bool> log_is_complete;      // once it has replayed all and this is set.
    std::atomic<int64_t> monotonic_offset;  // In nanoseconds.

    // Only the thread that holds it runs the server's code. It is handed on in order of arrival.
    pthread_mutex_t turn;
    std::atomic<uint32_t> holder;
    std::atomic<uint32_t> threads_used;
    std::atomic<uint32_t> next_thread;
    std::atomic<uint64_t> accepts_wanted;
    std::atomic<uint64_t> connects_refused;
    std::atomic<pid_t> faulted_process;  // Its handler for the fault may yet exit as if in order.

    enum class Trouble : uint32_t { none, escaped, diverged };
    std::atomic<Trouble> trouble;
    std::array<char, 160> trouble_text;

    // The rest is for whoever holds the turn.
    struct Clock {
        int64_t last;
        int64_t lift;  // What keeps it from running backwards on this machine.
    };
    std::array<Clock, clock_count> clocks;
    struct FileName {
        uint64_t device;
        uint64_t inode;
    };
    struct Alias {
        FileName own;
        FileName logged;
    };
    bool has_aliases;
    std::array<Alias, 1 << 16> aliases;
    std::array<Bell, 512> parking;

    std::array<Thread, max_threads> threads;
    Ring ring;
};

}  // namespace pawl::preload
