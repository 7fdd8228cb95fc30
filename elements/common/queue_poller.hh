#pragma once

#include <click/config.h>

#include <click/task.hh>
#include <click/timer.hh>
#include <functional>

#include "elements/common/dpdk_port.hh"
#include "lib/base/time.hh"

CLICK_DECLS

// The task that keeps reading one receive queue of a DPDK port. A virtual port shares its machine
// with its peer, so while such a queue stays empty the task takes ever longer naps.
class QueuePoller {
  public:
    using Read = std::function<bool()>;  // Whether there was a frame.

    // The port has started.
    QueuePoller(Element* owner, pawl::DpdkPort& port, Read read);

    Task& task() { return task_; }
    void set_active(bool is_active);

  private:
    static bool run(Task* task, void* poller);
    void wait_for_frames();

    Read read_;
    pawl::Duration longest_nap_;
    std::optional<pawl::Time> idle_since_;
    Task task_{run, this};
    Timer alarm_{&task_};
};

CLICK_ENDDECLS
