#pragma once

#include <click/config.h>
#include <click/sync.hh>
#include <click/timer.hh>

#include <optional>
#include <vector>

namespace pawl::driver {

// One thread's timers, as a binary heap in which each timer knows its place.
class TimerQueue {
  public:
    // True if the timer is now the first to expire.
    bool schedule(Timer* timer, Timestamp when);
    void cancel(Timer* timer);
    std::optional<Timestamp> next_expiry();
    void run_expired();

  private:
    Timer* take_expired(Timestamp now);
    void remove(Timer* timer);
    void settle(Timer* timer, size_t hole);
    void place(Timer* timer, size_t position);

    SimpleSpinlock lock_;
    std::vector<Timer*> heap_;
};

}  // namespace pawl::driver
