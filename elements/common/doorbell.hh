#pragma once

#include <sys/eventfd.h>

#include "elements/common/checked.hh"
#include "elements/common/file_descriptor.hh"

namespace pawl {

// A descriptor that any thread can make readable, to wake the one that waits on it.
class Doorbell {
  public:
    // Throws std::system_error.
    Doorbell() : fd_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")) {}

    int fd() const { return fd_.get(); }
    void ring() const { eventfd_write(fd(), 1); }
    // It stays readable until this is called.
    void silence() const {
        eventfd_t rings = 0;
        eventfd_read(fd(), &rings);
    }

  private:
    FileDescriptor fd_;
};

}  // namespace pawl
