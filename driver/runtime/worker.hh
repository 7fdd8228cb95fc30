#pragma once

#include <click/config.h>
#include <click/task.hh>

#include <vector>

#include "driver/runtime/poller.hh"
#include "driver/runtime/timer_queue.hh"

namespace pawl::driver {

// One thread's tasks, timers and descriptors.
class Worker {
  public:
    explicit Worker(int id) : id_(id) {}

    int id() const { return id_; }
    Poller& poller() { return poller_; }
    TimerQueue& timers() { return timers_; }

    void enqueue(Task* task);
    void forget(Task* task);

    // Makes a sleeping worker look at its tasks and timers again. Free if it is awake.
    void wake() {
        if (sleeping_ && sleeping_.exchange(false)) poller_.interrupt();
    }
    // Ends the present turn early. Safe in a signal handler.
    void recall() {
        recalled_ = true;
        wake();
    }
    bool take_recall() { return recalled_ && recalled_.exchange(false); }

    // Polls once, then runs the ready descriptors, the expired timers and the scheduled tasks.
    // Input comes before timers, so that a timeout never fires while its answer waits unread.
    void turn();

  private:
    void poll();
    void run_tasks();
    size_t queued_tasks();
    Task* next_task();

    int id_;
    Poller poller_;
    TimerQueue timers_;
    SimpleSpinlock tasks_lock_;
    std::vector<Task*> tasks_;  // A deque would keep allocating as tasks pass through it.
    std::atomic<bool> sleeping_ = false;
    std::atomic<bool> recalled_ = false;
};

}  // namespace pawl::driver
