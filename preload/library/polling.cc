#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>

#include "preload/library/waiting.hh"

// A backup takes the primary's word for what was ready.

namespace pawl::preload {
namespace {

// An event's data is often an address, which differs between machines. So the kernel is given the
// descriptor's number, and the data is kept here.
struct Interest {
    int set;  // Plus one, so that zero is none.
    uint32_t events;
    epoll_data_t data;
};
using Interests = std::array<Interest, 4>;
constexpr size_t max_watched_fd = 1 << 22;

constinit Interests* interests = nullptr;

Interest* find_interest(int set, int fd, bool may_add) {
    if (interests == nullptr) {
        void* memory = mmap(nullptr, max_watched_fd * sizeof(Interests), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (memory != MAP_FAILED) interests = static_cast<Interests*>(memory);
    }
    if (interests == nullptr || static_cast<size_t>(fd) >= max_watched_fd) return nullptr;
    Interests& own = interests[fd];
    auto* found = std::ranges::find(own, set + 1, &Interest::set);
    if (found != own.end()) return found;
    // The set has another number too, by dup(). The newest interest is the best guess.
    if (!may_add) return own[0].set != 0 ? own.data() : nullptr;
    // A close ends an interest unseen, so the oldest gives way.
    std::rotate(own.begin(), own.end() - 1, own.end());
    own[0] = {set + 1, 0, {}};
    return own.data();
}

int64_t from_milliseconds(int timeout) {
    return timeout < 0 ? forever : timeout * millisecond;
}

long wait_for_events(int set, epoll_event* events, int most, int64_t timeout,
                     const sigset_t* mask) {
    if (most <= 0) return -EINVAL;
    most = std::min<size_t>(most, Record::max_size / sizeof *events);
    bool has_asked = false;
    const Wait wait{Call::epoll, timeout, mask, memory_at(events, most * sizeof *events),
                    sizeof *events};
    const long count = await(wait, [&](const timespec* limit) {
        has_asked = true;
        return outcome(REAL(syscall)(SYS_epoll_pwait2, set, events, most, limit, mask, _NSIG / 8));
    });
    for (epoll_event& event : std::span(events, std::max(count, 0L))) {
        const int fd = event.data.fd;
        const Interest* interest = find_interest(set, fd, false);
        if (interest == nullptr) continue;
        if (!has_asked && (interest->events & EPOLLONESHOT) != 0) {
            epoll_event spent{EPOLLONESHOT, event.data};
            REAL(epoll_ctl)(set, EPOLL_CTL_MOD, fd, &spent);
        }
        event.data = interest->data;
    }
    return count;
}

long wait_for_any(pollfd* watched, nfds_t count, int64_t timeout, const sigset_t* mask) {
    return await(
        {Call::poll, timeout, mask, memory_at(watched, count * sizeof *watched)},
        [&](timespec* limit) {
            return outcome(REAL(syscall)(SYS_ppoll, watched, count, limit, mask, _NSIG / 8));
        });
}

long wait_for_sets(int count, std::array<fd_set*, 3> sets, int64_t& timeout, const sigset_t* mask) {
    if (count < 0 || count > FD_SETSIZE) return -EINVAL;
    const size_t used = (count + NFDBITS - 1) / NFDBITS * sizeof(fd_mask);
    struct {
        int64_t left;
        std::array<std::byte, 3 * sizeof(fd_set)> bits;
    } own{};
    const auto bits = [&](size_t which) {
        return sets[which] != nullptr ? &own.bits[which * used] : nullptr;
    };
    for (size_t which = 0; which < sets.size(); ++which) {
        if (sets[which] != nullptr) std::memcpy(bits(which), sets[which], used);
    }
    const Memory out = memory_of(&own).first(sizeof own.left + sets.size() * used);
    const long ready = await({Call::select, timeout, mask, out}, [&](timespec* limit) {
        const std::array<uintptr_t, 2> masking = {reinterpret_cast<uintptr_t>(mask), _NSIG / 8};
        const long result = outcome(
            REAL(syscall)(SYS_pselect6, count, bits(0), bits(1), bits(2), limit, masking.data()));
        own.left = nanoseconds_of(*limit);
        return result;
    });
    for (size_t which = 0; which < sets.size() && ready >= 0; ++which) {
        if (sets[which] != nullptr) std::memcpy(sets[which], bits(which), used);
    }
    timeout = own.left;
    return ready;
}

}  // namespace

HOOK(int, epoll_ctl, int set, int operation, int fd, epoll_event* event) {
    ENTER(epoll_ctl, set, operation, fd, event);
    if (operation == EPOLL_CTL_DEL || event == nullptr) {
        return inside.finish(outcome(REAL(epoll_ctl)(set, operation, fd, event)));
    }
    epoll_event named{event->events, {}};
    named.data.fd = fd;
    if (REAL(epoll_ctl)(set, operation, fd, &named) < 0) return inside.finish(-errno);
    Interest* interest = find_interest(set, fd, true);
    if (interest == nullptr) return inside.finish(-ENOMEM);
    interest->events = event->events;
    interest->data = event->data;
    return 0;
}

HOOK(int, epoll_pwait2, int set, epoll_event* events, int most, const timespec* timeout,
     const sigset_t* mask) {
    ENTER(epoll_pwait2, set, events, most, timeout, mask);
    return inside.finish(wait_for_events(set, events, most, from_timespec(timeout), mask));
}

HOOK(int, epoll_pwait, int set, epoll_event* events, int most, int timeout, const sigset_t* mask) {
    ENTER(epoll_pwait, set, events, most, timeout, mask);
    return inside.finish(wait_for_events(set, events, most, from_milliseconds(timeout), mask));
}

HOOK(int, epoll_wait, int set, epoll_event* events, int most, int timeout) {
    return hook_epoll_pwait(set, events, most, timeout, nullptr);
}

HOOK(int, poll, pollfd* watched, nfds_t count, int timeout) {
    ENTER(poll, watched, count, timeout);
    return inside.finish(wait_for_any(watched, count, from_milliseconds(timeout), nullptr));
}

RESERVED_HOOK(int, __, poll_chk, pollfd* watched, nfds_t count, int timeout, size_t room) {
    check_room(count, room / sizeof *watched);
    return hook_poll(watched, count, timeout);
}

HOOK(int, ppoll, pollfd* watched, nfds_t count, const timespec* timeout, const sigset_t* mask) {
    ENTER(ppoll, watched, count, timeout, mask);
    return inside.finish(wait_for_any(watched, count, from_timespec(timeout), mask));
}

RESERVED_HOOK(int, __, ppoll_chk, pollfd* watched, nfds_t count, const timespec* timeout,
              const sigset_t* mask, size_t room) {
    check_room(count, room / sizeof *watched);
    return hook_ppoll(watched, count, timeout, mask);
}

HOOK(int, select, int count, fd_set* in, fd_set* out, fd_set* other, timeval* timeout) {
    ENTER(select, count, in, out, other, timeout);
    int64_t left = forever;
    if (timeout != nullptr) left = nanoseconds_of({timeout->tv_sec, timeout->tv_usec * 1000});
    const long ready = wait_for_sets(count, {in, out, other}, left, nullptr);
    if (timeout != nullptr) *timeout = {left / second, left % second / 1000};
    return inside.finish(ready);
}

HOOK(int, pselect, int count, fd_set* in, fd_set* out, fd_set* other, const timespec* timeout,
     const sigset_t* mask) {
    ENTER(pselect, count, in, out, other, timeout, mask);
    int64_t left = from_timespec(timeout);
    return inside.finish(wait_for_sets(count, {in, out, other}, left, mask));
}

}  // namespace pawl::preload
