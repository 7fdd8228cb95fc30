#pragma once

#include <algorithm>

#include "lib/base/time.hh"

namespace pawl {

// When to tell a link's switches where an address is: at once, again soon in case that was lost,
// and from then on once a period, in case another node has misled them.
class Announcer {
  public:
    explicit Announcer(Duration period) : period_(period) {}

    // Saying the same again changes nothing.
    void set_running(bool running, Time now) {
        if (running && next_ == never) start(now);
        if (!running) next_ = never;
    }
    // Another node has announced. The delay keeps two rivals from flooding the link.
    void contest(Time now) {
        if (next_ != never) start(std::min(next_, now + first_interval));
    }

    // Whether to announce now.
    bool take_turn(Time now) {
        if (now < next_) return false;
        next_ = now + interval_;
        interval_ = std::min(2 * interval_, period_);
        return true;
    }
    Time next_deadline() const { return next_; }

  private:
    static constexpr Duration first_interval = 50ms;

    void start(Time now) {
        next_ = now;
        interval_ = first_interval;
    }

    Duration period_;
    Duration interval_ = first_interval;
    Time next_ = never;
};

}  // namespace pawl
