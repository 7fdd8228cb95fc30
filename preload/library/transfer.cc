#include "preload/library/transfer.hh"

#include <alloca.h>
#include <sys/sendfile.h>

#include "preload/library/hash.hh"

namespace pawl::preload {
namespace {

using Kind = Descriptor::Kind;

std::span<const iovec> parts_of(const msghdr& message) {
    return {message.msg_iov, std::min<size_t>(message.msg_iovlen, IOV_MAX)};
}

size_t size_of(const msghdr& message) {
    size_t size = 0;
    for (const iovec& part : parts_of(message)) size += part.iov_len;
    return size;
}

// Calls `use` with the transfer of only these of the bytes. Control messages go with the first.
long with_range(const Transfer& whole, size_t from, size_t to, auto use) {
    if (from == 0 && to >= size_of(*whole.message)) return use(whole);
    auto* parts = static_cast<iovec*>(alloca(parts_of(*whole.message).size_bytes() + 1));
    msghdr message = from == 0 ? *whole.message : msghdr{};
    message.msg_iov = parts;
    message.msg_iovlen = 0;
    size_t at = 0;
    for (const iovec& part : parts_of(*whole.message)) {
        const size_t start = std::clamp(from, at, at + part.iov_len);
        const size_t end = std::clamp(to, start, at + part.iov_len);
        if (end > start) {
            parts[message.msg_iovlen++] = {static_cast<char*>(part.iov_base) + (start - at),
                                           end - start};
        }
        at += part.iov_len;
    }
    const off_t offset = whole.offset < 0 ? -1 : whole.offset + static_cast<off_t>(from);
    const long result = use(Transfer{whole.fd, &message, whole.flags, offset});
    if (from == 0) {
        whole.message->msg_namelen = message.msg_namelen;
        whole.message->msg_controllen = message.msg_controllen;
        whole.message->msg_flags = message.msg_flags;
    }
    return result;
}

// Not every file has all the calls, so each gets the plainest that will do.
ssize_t read_now(const Descriptor& descriptor, const Transfer& transfer) {
    const auto& [fd, message, flags, offset] = transfer;
    if (descriptor.kind() == Kind::socket && offset < 0) return REAL(recvmsg)(fd, message, flags);
    if (offset >= 0) return REAL(preadv)(fd, message->msg_iov, message->msg_iovlen, offset);
    return REAL(readv)(fd, message->msg_iov, message->msg_iovlen);
}

ssize_t write_now(const Descriptor& descriptor, const Transfer& transfer) {
    const auto& [fd, message, flags, offset] = transfer;
    if (descriptor.kind() == Kind::socket && offset < 0) {
        return REAL(sendmsg)(fd, message, flags | MSG_NOSIGNAL);
    }
    if (offset >= 0) return REAL(pwritev)(fd, message->msg_iov, message->msg_iovlen, offset);
    return REAL(writev)(fd, message->msg_iov, message->msg_iovlen);
}

uint64_t hash_of_read(const Transfer& transfer, size_t size) {
    uint64_t hash = 0;
    // With this flag, TCP throws the bytes away.
    if ((transfer.flags & MSG_TRUNC) != 0) return hash;
    for (const iovec& part : parts_of(*transfer.message)) {
        const size_t count = std::min(part.iov_len, size);
        hash = hash_of(memory_at(part.iov_base, count), hash);
        size -= count;
    }
    return hash;
}

void repeat_read(const Descriptor& descriptor, const Transfer& transfer, size_t size) {
    const bool peeks = (transfer.flags & MSG_PEEK) != 0;
    for (size_t done = 0; done < size;) {
        const long count = with_range(transfer, peeks ? 0 : done, size, [&](const Transfer& rest) {
            return descriptor.insist(POLLIN, [&] { return read_now(descriptor, rest); });
        });
        if (count <= 0) diverge("descriptor %d has fewer bytes than the primary read", transfer.fd);
        done = (peeks ? 0 : done) + count;
    }
}

// The bytes come from this machine, and are only compared.
long read_own(const Descriptor& descriptor, const Transfer& transfer) {
    uint64_t hash = 0;
    if (const Replayed replayed(Call::read); replayed) {
        const long size = replayed.into(memory_of(&hash));
        if (size == 0 && descriptor.has_datagrams()) {
            descriptor.without_blocking([&] { return read_now(descriptor, transfer); });
            return 0;
        }
        if (size == 0) {
            msghdr& message = *transfer.message;
            message.msg_controllen = message.msg_namelen = message.msg_flags = 0;
        }
        if (size <= 0) return size;
        repeat_read(descriptor, transfer, size);
        if (hash != 0 && hash != hash_of_read(transfer, size)) {
            diverge("descriptor %d gives other bytes than on the primary", transfer.fd);
        }
        return size;
    }
    const long size = descriptor.without_blocking([&] { return read_now(descriptor, transfer); });
    // A client's bytes come from the log, and what the server tells itself may hold addresses.
    const bool is_input = size > 0 && descriptor.kind() == Kind::file &&
                          (REAL(fcntl)(transfer.fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
    if (is_input) hash = hash_of_read(transfer, size);
    record(Call::read, size, is_input ? memory_of(&hash) : Memory());
    return size;
}

// The bytes go into the log. A short read is always allowed.
long read_recorded(const Descriptor& descriptor, const Transfer& transfer) {
    const auto parts = parts_of(*transfer.message);
    const auto first =
        std::ranges::find_if(parts, [](const iovec& part) { return part.iov_len > 0; });
    if (first == parts.end()) return 0;
    const Memory out = memory_at(first->iov_base, std::min(first->iov_len, Record::max_size));
    const auto read = [&] {
        return with_range(transfer, 0, out.size(), [&](const Transfer& part) {
            return descriptor.without_blocking([&] { return read_now(descriptor, part); });
        });
    };
    if (const Replayed replayed(Call::read); replayed) {
        // Or else it would still be there after a takeover.
        if (descriptor.kind() == Kind::event && replayed->result > 0) read();
        return replayed.into(out);
    }
    const long size = read();
    record(Call::read, size, out.first(std::max(size, 0L)));
    return size;
}

// The kernel would send it before the call was recorded, and on the primary alone.
long without_sigpipe(auto call) {
    if (is_ignored(SIGPIPE)) return call();
    const sigset_t pipe = set_of(SIGPIPE);
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &pipe, &before);
    const long result = call();
    const timespec at_once{};
    REAL(sigtimedwait)(&pipe, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return result;
}

// `write(from, to)` is the system call for those of the bytes. A blocking descriptor takes them
// all.
long write_all(const Descriptor& descriptor, size_t size, int flags, auto write, auto skip) {
    const auto attempt = [&](size_t from) {
        const auto perform = [&] {
            return descriptor.without_blocking([&] { return write(from, size); });
        };
        // A reader may have gone sooner here than on the primary, and takes no more.
        const auto repeat = [&](size_t count) {
            size_t done = 0;
            do {
                const long more =
                    descriptor.insist(POLLOUT, [&] { return write(from + done, from + count); });
                if (more < 0 && descriptor.kind() != Kind::file) return skip(count - done);
                if (more < 0 || (more == 0 && count > 0)) {
                    diverge("descriptor %d takes fewer bytes than on the primary", descriptor.fd());
                }
                done += more;
            } while (done < count);
        };
        return act(Call::write, perform, repeat);
    };
    const bool may_wait = (flags & MSG_DONTWAIT) == 0;
    size_t done = 0;
    while (true) {
        const long count = descriptor.persist(POLLOUT, may_wait, [&] { return attempt(done); });
        if (count == -EPIPE && done == 0 && (flags & MSG_NOSIGNAL) == 0) raise_here(SIGPIPE);
        if (count <= 0) return done > 0 ? done : count;
        done += count;
        if (done >= size || !descriptor.blocks() || !may_wait) return done;
    }
}

// Back to the C library's way.
long as_returned(long result) {
    if (result < 0) errno = static_cast<int>(-result);
    return std::max(result, -1L);
}

}  // namespace

long receive(const Transfer& transfer) {
    const Descriptor descriptor(transfer.fd);
    const bool is_recorded = descriptor.kind() == Kind::event || descriptor.kind() == Kind::outside;
    const bool may_wait = (transfer.flags & MSG_DONTWAIT) == 0;
    const bool wants_all =
        (transfer.flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && !descriptor.has_datagrams();
    const size_t size = size_of(*transfer.message);
    for (size_t done = 0;;) {
        const long count = with_range(transfer, done, size, [&](const Transfer& rest) {
            return descriptor.persist(POLLIN, may_wait, [&] {
                return is_recorded ? read_recorded(descriptor, rest) : read_own(descriptor, rest);
            });
        });
        if (count <= 0) return done > 0 ? done : count;
        if (descriptor.kind() == Kind::event) align_timer(transfer.fd);
        done += count;
        if (done >= size || !wants_all || !descriptor.blocks() || !may_wait) return done;
    }
}

long transmit(const Transfer& transfer) {
    const Descriptor descriptor(transfer.fd);
    const auto write = [&](size_t from, size_t to) {
        return as_returned(with_range(transfer, from, to, [&](const Transfer& part) {
            const auto call = [&] { return outcome(write_now(descriptor, part)); };
            return descriptor.kind() == Kind::pipe ? without_sigpipe(call) : call();
        }));
    };
    return write_all(descriptor, size_of(*transfer.message), transfer.flags, write, [](size_t) {});
}

HOOK(ssize_t, sendfile, int out, int in, off_t* offset, size_t size) {
    ENTER(sendfile, out, in, offset, size);
    const auto write = [&](size_t from, size_t to) {
        return as_returned(
            without_sigpipe([&] { return outcome(REAL(sendfile)(out, in, offset, to - from)); }));
    };
    const auto skip = [&](size_t count) {
        if (offset != nullptr) *offset += count;
        if (offset == nullptr) lseek(in, count, SEEK_CUR);
    };
    return inside.finish(write_all(Descriptor(out), size, 0, write, skip));
}
ALIAS(sendfile, sendfile64);

}  // namespace pawl::preload
