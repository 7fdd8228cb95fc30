#pragma once

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <string>

#include "elements/common/file_descriptor.hh"

namespace pawl {

// A path that is too long is cut short.
inline sockaddr_un unix_address(const std::string& path) {
    sockaddr_un address{AF_UNIX, {}};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    return address;
}

// 0 if the path is not a socket.
inline ino_t socket_inode(const std::string& path) {
    struct stat status {};
    return lstat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

// Removes the socket file that a killed server left behind, and nothing else.
inline void remove_stale_socket(const std::string& path) {
    const sockaddr_un address = unix_address(path);
    // Of another type than a listener's, so that a live server refuses it unawares.
    const FileDescriptor knock(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (socket_inode(path) != 0 &&
        connect(knock.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
        errno == ECONNREFUSED) {
        unlink(path.c_str());
    }
}

}  // namespace pawl
