#pragma once

#include "lib/ftc/worker.hh"

namespace pawl::ftc {

// All that a running node does by the clock: it probes the ring, asks for lost logs, and saves
// the middlebox's time.
class Repair {
  public:
    // How often to look while anything is waiting. A gap this old is a loss and no reordering.
    static constexpr Duration tick = 1ms;

    Repair(Ring& ring, Time now) : ring_(ring), started_(now) {}

    // Returns when to call it again, unless something starts to wait.
    Time run(Worker& worker, Time now, Wire& wire);

  private:
    // Spaces out the tries at something that is making no progress.
    class Patience {
      public:
        void restart(Time now) {
            since_ = now;
            tries_ = 0;
        }
        bool has_run_out(Time now, Duration round_trip);

      private:
        Time since_{};
        unsigned tries_ = 0;
    };
    struct Gaps {
        Stamp prefix = 0;
        Stamp known = 0;  // The highest stamp at the last tick.
        Stamp asked = 0;
        Patience patience;
    };
    struct Saving {
        Time at;
        Stamps needs;
    };

    void save_time(Worker& worker, Time now);
    void ask_for_lost_logs(unsigned group, Replica& replica, Worker& worker, Time now, Wire& wire);

    Ring& ring_;
    Time started_;
    Time next_tick_{};
    Time next_probe_{};
    Time next_time_saving_{};
    std::optional<Saving> saving_;  // Not yet committed.
    Stamps commit_;                 // At the last tick.
    bool was_waiting_ = false;
    Patience commit_patience_;
    std::array<Gaps, max_middleboxes> gaps_{};
};

}  // namespace pawl::ftc
