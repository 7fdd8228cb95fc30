#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "elements/common/file_descriptor.hh"

namespace pawl::driver {

// A listening, non-blocking stream socket. The listen_ calls return false and leave the cause in
// errno.
class Listener {
  public:
    Listener() = default;
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener();  // Removes the socket's file, unless another has taken its place.

    bool listen_tcp(uint16_t port, bool loopback_only);
    // Replaces a socket file on which nobody listens, and nothing else.
    bool listen_unix(const std::string& path);

    int fd() const { return socket_.get(); }

  private:
    FileDescriptor socket_;
    std::string path_;
    ino_t inode_ = 0;
};

}  // namespace pawl::driver
