#pragma once

#include <atomic>

namespace pawl {

// How a waiting thread gives up its core. That takes a system call, so a host with threads sets it.
using MakeWay = void (*)();
inline constinit MakeWay make_way = [] {};

// Waits for another thread: busily at first, and then making way in case it shares this core.
class Backoff {
  public:
    void wait() {
        if (++spins_ > 200) make_way();
    }

  private:
    unsigned spins_ = 0;
};

// For sections of a few dozen instructions, where std::mutex would be most of the cost.
class SpinLock {
  public:
    void lock() {
        Backoff backoff;
        while (locked_.exchange(true, std::memory_order_acquire)) {
            while (locked_.load(std::memory_order_relaxed)) backoff.wait();
        }
    }
    void unlock() { locked_.store(false, std::memory_order_release); }

  private:
    std::atomic<bool> locked_ = false;
};

}  // namespace pawl
