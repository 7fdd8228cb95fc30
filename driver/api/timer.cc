#include <click/config.h>
#include <click/task.hh>
#include <click/timer.hh>

#include "driver/runtime/scheduler.hh"

Timer::Timer(Element* element)
    : Timer([](Timer* timer, void* data) { static_cast<Element*>(data)->run_timer(timer); },
            element) {}

Timer::Timer(Task* task)
    : Timer([](Timer*, void* data) { static_cast<Task*>(data)->reschedule(); }, task) {}

void Timer::initialize(Element* owner) {
    owner_ = owner;
    worker_ = &pawl::driver::home_worker(owner);
}

void Timer::schedule_at_steady(const Timestamp& when) {
    assert(initialized());
    if (worker_->timers().schedule(this, when)) worker_->wake();
}

void Timer::unschedule() {
    if (scheduled()) worker_->timers().cancel(this);
}
