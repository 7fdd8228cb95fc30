#pragma once

#include <click/config.h>

#include <click/task.hh>
#include <click/timer.hh>

#include "elements/common/element_clock.hh"

CLICK_DECLS

// Runs a task by the deadline that library code has returned. For one thread at a time.
class DeadlineTimer {
  public:
    explicit DeadlineTimer(Task* task) : timer_(task) {}

    void initialize(Element* owner) { timer_.initialize(owner); }
    // Waking early is harmless, so the timer moves only to an earlier time.
    void wake_by(pawl::Time deadline) {
        if (deadline == pawl::never || (timer_.scheduled() && deadline >= set_for_)) return;
        set_for_ = deadline;
        timer_.schedule_at_steady(steady_timestamp(deadline));
    }

  private:
    Timer timer_;
    pawl::Time set_for_ = pawl::never;
};

CLICK_ENDDECLS
