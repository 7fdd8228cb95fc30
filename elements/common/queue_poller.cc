#include <click/config.h>

#include "elements/common/queue_poller.hh"

#include "elements/common/element_clock.hh"

CLICK_DECLS

namespace {

constexpr unsigned virtual_port_nap_us = 1000;
// About what a sleep and a wake-up cost.
constexpr pawl::Duration spin_before_napping{10};
constexpr pawl::Duration shortest_nap{20};
// A frame that ends a silence waits for at most this share of it.
constexpr int idle_time_per_nap = 4;

}  // namespace

QueuePoller::QueuePoller(Element* owner, pawl::DpdkPort& port, Read read)
    : read_(std::move(read)),
      longest_nap_(
          port.name().options.nap_us.value_or(port.facts().is_virtual ? virtual_port_nap_us : 0)) {
    task_.initialize(owner, true);
    alarm_.initialize(owner);
}

void QueuePoller::set_active(bool is_active) {
    alarm_.unschedule();
    is_active ? task_.reschedule() : task_.unschedule();
}

bool QueuePoller::run(Task* task, void* poller) {
    auto& self = *static_cast<QueuePoller*>(poller);
    if (!self.read_()) {
        self.wait_for_frames();
        return false;
    }
    self.idle_since_.reset();
    task->fast_reschedule();
    return true;
}

void QueuePoller::wait_for_frames() {
    if (longest_nap_ == pawl::Duration::zero()) return task_.fast_reschedule();
    const pawl::Time now = steady_now();
    if (!idle_since_) idle_since_ = now;
    const pawl::Duration idle = now - *idle_since_;
    if (idle < spin_before_napping) return task_.fast_reschedule();
    const auto nap = std::min(std::max(idle / idle_time_per_nap, shortest_nap), longest_nap_);
    alarm_.schedule_at_steady(steady_timestamp(now + nap));
}

CLICK_ENDDECLS
