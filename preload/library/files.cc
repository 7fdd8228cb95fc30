#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "preload/library/log.hh"

// Each machine has its own copy of the server's files, with other times, inodes and order.

namespace pawl::preload {
namespace {

using FileName = Shared::FileName;

// The table forgets: where two files meet in it, the later one wins.
Shared::Alias& alias_of(const FileName& own) {
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const uint64_t hash = (own.inode ^ own.device << 40) * golden_ratio;
    return shared->aliases[(hash >> 32) % shared->aliases.size()];
}

// A server that compares inodes must see the ones it knows after a takeover too.
void rename_for_server(struct stat& status) {
    if (!shared->has_aliases) return;
    const Shared::Alias& alias = alias_of({status.st_dev, status.st_ino});
    if (alias.own.device == status.st_dev && alias.own.inode == status.st_ino) {
        status.st_dev = alias.logged.device;
        status.st_ino = alias.logged.inode;
    } else {
        // Keeps it apart from the other machine's numbers.
        status.st_ino ^= static_cast<uint64_t>(shared->monotonic_offset | 1) << 48;
    }
}

long get_status(struct stat* status, auto ask) {
    const auto look = [&] { return outcome(ask(status)); };
    if (const Replayed replayed(Call::file_status); replayed) {
        if (replayed->result < 0) return replayed->result;
        const bool exists = look() >= 0;
        const FileName own{status->st_dev, status->st_ino};
        replayed.into(memory_of(status));
        if (exists) alias_of(own) = {own, {status->st_dev, status->st_ino}};
        shared->has_aliases = true;
        return 0;
    }
    const long result = look();
    if (result >= 0) rename_for_server(*status);
    record(Call::file_status, result, result >= 0 ? memory_of(status) : Memory());
    return result;
}

}  // namespace

HOOK(int, fstatat, int directory, const char* path, struct stat* status, int flags) {
    ENTER(fstatat, directory, path, status, flags);
    return inside.finish(get_status(
        status, [&](struct stat* out) { return REAL(fstatat)(directory, path, out, flags); }));
}
ALIAS(fstatat, fstatat64);

HOOK(int, fstat, int fd, struct stat* status) {
    ENTER(fstat, fd, status);
    return inside.finish(
        get_status(status, [&](struct stat* out) { return REAL(fstat)(fd, out); }));
}
ALIAS(fstat, fstat64);

HOOK(int, stat, const char* path, struct stat* status) {
    return hook_fstatat(AT_FDCWD, path, status, 0);
}
ALIAS(stat, stat64);

HOOK(int, lstat, const char* path, struct stat* status) {
    return hook_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
ALIAS(lstat, lstat64);

// It gives only what stat() does, so that the two agree.
HOOK(int, statx, int directory, const char* path, int flags, unsigned wanted, struct statx* out) {
    ENTER(statx, directory, path, flags, wanted, out);
    struct stat status {};
    const long result = get_status(&status, [&](struct stat* own) {
        return REAL(fstatat)(directory, path, own, flags & ~AT_STATX_SYNC_TYPE);
    });
    if (result < 0) return inside.finish(result);
    const auto stamp = [](const timespec& time) {
        return statx_timestamp{time.tv_sec, static_cast<uint32_t>(time.tv_nsec), 0};
    };
    *out = {};
    out->stx_mask = STATX_BASIC_STATS;
    out->stx_blksize = status.st_blksize;
    out->stx_nlink = status.st_nlink;
    out->stx_uid = status.st_uid;
    out->stx_gid = status.st_gid;
    out->stx_mode = status.st_mode;
    out->stx_ino = status.st_ino;
    out->stx_size = status.st_size;
    out->stx_blocks = status.st_blocks;
    out->stx_atime = stamp(status.st_atim);
    out->stx_ctime = stamp(status.st_ctim);
    out->stx_mtime = stamp(status.st_mtim);
    out->stx_rdev_major = major(status.st_rdev);
    out->stx_rdev_minor = minor(status.st_rdev);
    out->stx_dev_major = major(status.st_dev);
    out->stx_dev_minor = minor(status.st_dev);
    return 0;
}

HOOK(int, statvfs, const char* path, struct statvfs* out) {
    ENTER(statvfs, path, out);
    return inside.finish(query(Call::file_status, memory_of(out),
                               [&] { return outcome(REAL(statvfs)(path, out)); }));
}
ALIAS(statvfs, statvfs64);

HOOK(int, fstatvfs, int fd, struct statvfs* out) {
    ENTER(fstatvfs, fd, out);
    return inside.finish(
        query(Call::file_status, memory_of(out), [&] { return outcome(REAL(fstatvfs)(fd, out)); }));
}
ALIAS(fstatvfs, fstatvfs64);

HOOK(int, statfs, const char* path, struct statfs* out) {
    ENTER(statfs, path, out);
    return inside.finish(
        query(Call::file_status, memory_of(out), [&] { return outcome(REAL(statfs)(path, out)); }));
}
ALIAS(statfs, statfs64);

HOOK(dirent*, readdir, DIR* directory) {
    ENTER(readdir, directory);
    // An entry must last until its directory's next, so a few directories can be read at once.
    static constinit std::array<dirent, 64> entries{};
    dirent& entry = entries[dirfd(directory) % entries.size()];
    errno = 0;
    const dirent* own = REAL(readdir)(directory);
    long result = own != nullptr ? 1 : -errno;
    if (const Replayed replayed(Call::directory); replayed) {
        result = replayed.into(memory_of(&entry));
    } else {
        const size_t size =
            own != nullptr ? offsetof(dirent, d_name) + std::strlen(own->d_name) + 1 : 0;
        if (own != nullptr) std::memcpy(&entry, own, size);
        record(Call::directory, result, memory_at(&entry, size));
    }
    return inside.finish(result) > 0 ? &entry : nullptr;
}
ALIAS(readdir, readdir64);

}  // namespace pawl::preload
