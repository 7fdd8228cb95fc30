#pragma once

#include <sys/socket.h>

#include <utility>

namespace pawl {

// Goes past the system's limit where the process has the privilege, and up to it otherwise.
inline void enlarge_socket_buffers(int fd, int bytes) {
    for (const auto& [privileged, plain] :
         {std::pair(SO_RCVBUFFORCE, SO_RCVBUF), std::pair(SO_SNDBUFFORCE, SO_SNDBUF)}) {
        if (setsockopt(fd, SOL_SOCKET, privileged, &bytes, sizeof bytes) != 0) {
            setsockopt(fd, SOL_SOCKET, plain, &bytes, sizeof bytes);
        }
    }
}

}  // namespace pawl
