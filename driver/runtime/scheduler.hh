#pragma once

#include <sched.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "driver/runtime/worker.hh"

namespace pawl::driver {

// Decides what a request to stop the driver leads to. Called with the other threads stopped.
class StopPolicy {
  public:
    virtual void stop_requested() = 0;
    virtual void interrupted() = 0;  // By a signal: the driver stops when this returns.

  protected:
    ~StopPolicy() = default;
};

// The driver's threads.
class Scheduler {
  public:
    // While one exists, every other thread waits between two turns. They nest.
    class Exclusive {
      public:
        explicit Exclusive(Scheduler& scheduler);
        Exclusive(const Exclusive&) = delete;
        Exclusive& operator=(const Exclusive&) = delete;
        ~Exclusive();

      private:
        Scheduler& scheduler_;
    };

    // With `cores`, each thread keeps to its entry's processors.
    explicit Scheduler(int threads, std::vector<cpu_set_t> cores = {});

    Worker& worker(int id) { return workers_[id]; }

    // Runs worker 0 on the calling thread and the rest on their own, until stop().
    void run();
    void stop();
    bool stopping() const { return stopping_; }

    // False if there is a policy already. Without one, the first request stops the driver.
    bool set_stop_policy(StopPolicy* policy);
    void request_stop();
    void interrupt();  // Safe in a signal handler.

  private:
    void work(Worker& worker);
    void answer_stop_requests();
    void pause_others();
    void resume_others();
    void park(std::unique_lock<std::mutex>& lock);

    std::deque<Worker> workers_;
    std::vector<cpu_set_t> cores_;
    StopPolicy* policy_ = nullptr;
    std::atomic<int> stop_requests_ = 0;
    std::atomic<bool> interrupted_ = false;
    std::atomic<bool> stopping_ = false;

    std::mutex mutex_;  // Guards what follows.
    std::condition_variable changed_;
    int running_ = 0;  // Threads in work(), parked or not.
    int parked_ = 0;
    bool paused_ = false;
    uint64_t pauses_ended_ = 0;
};

Worker& home_worker(const Element* element);

}  // namespace pawl::driver
