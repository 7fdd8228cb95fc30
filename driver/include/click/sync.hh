#pragma once

#include <click/glue.hh>

#include <sched.h>

#include <atomic>

class SimpleSpinlock {
  public:
    bool attempt() { return !held_.exchange(true, std::memory_order_acquire); }
    void acquire() {
        // The holder may be waiting for this very core.
        while (!attempt()) sched_yield();
    }
    void release() { held_.store(false, std::memory_order_release); }

    // Not in Click: these let std::lock_guard hold it.
    void lock() { acquire(); }
    void unlock() { release(); }

  private:
    std::atomic<bool> held_ = false;
};

// A lock that the thread which holds it may acquire again.
class Spinlock {
  public:
    bool attempt() {
        const unsigned self = click_current_cpu_id();
        if (holder_.load(std::memory_order_relaxed) != self) {
            if (!lock_.attempt()) return false;
            holder_.store(self, std::memory_order_relaxed);
        }
        ++depth_;
        return true;
    }
    void acquire() {
        while (!attempt()) sched_yield();
    }
    void release() {
        if (--depth_ > 0) return;
        holder_.store(nobody, std::memory_order_relaxed);
        lock_.release();
    }

  private:
    static constexpr unsigned nobody = ~0U;

    SimpleSpinlock lock_;
    std::atomic<unsigned> holder_ = nobody;
    unsigned depth_ = 0;
};
