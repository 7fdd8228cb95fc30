#pragma once

#include <click/config.h>
#include <click/sync.hh>
#include <click/timestamp.hh>

#include <sys/epoll.h>

#include <array>
#include <optional>
#include <vector>

#include "elements/common/file_descriptor.hh"

namespace pawl::driver {

// One thread's descriptors. Any thread may add, remove or interrupt.
class Poller {
  public:
    Poller();

    // A descriptor has at most one element reading and one writing.
    bool add(int fd, int mask, Element* element);
    bool remove(int fd, int mask, Element* element);
    bool empty() const { return watched_.load(std::memory_order_relaxed) == 0; }

    // One system call. Without a timeout it waits for ever.
    void wait(std::optional<Timestamp> timeout);
    // Calls selected() for what wait() found.
    void dispatch();
    // Ends a wait(), now or the next one. Safe in a signal handler.
    void interrupt() const;

  private:
    struct Watch {
        Element* reader = nullptr;
        Element* writer = nullptr;
        uint32_t events() const { return (reader ? EPOLLIN : 0U) | (writer ? EPOLLOUT : 0U); }
    };

    bool change(int fd, int mask, Element* element, Element* replacement);
    Watch watch_of(int fd);

    FileDescriptor epoll_, doorbell_;
    SimpleSpinlock lock_;
    std::vector<Watch> watches_;  // By descriptor.
    std::atomic<int> watched_ = 0;
    std::array<epoll_event, 64> ready_{};
    int ready_count_ = 0;
    bool has_pwait2_ = true;
};

}  // namespace pawl::driver
