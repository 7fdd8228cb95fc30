#include <click/config.h>
#include <click/router.hh>
#include <click/task.hh>

#include "driver/runtime/scheduler.hh"

Task::~Task() {
    if (queued_) worker_.load()->forget(this);
}

void Task::initialize(Element* owner, bool schedule) {
    owner_ = owner;
    home_ = owner->router()->home_thread_id(owner);
    worker_ = &pawl::driver::home_worker(owner);
    if (schedule || scheduled_) reschedule();
}

void Task::reschedule() {
    scheduled_ = true;
    if (worker_ && !queued_.exchange(true)) enqueue();
}

void Task::enqueue() {
    worker_.load()->enqueue(this);
}

void Task::move_thread(int thread) {
    home_ = static_cast<unsigned>(thread) < click_max_cpu_ids() ? thread : 0;
}

void Task::run_on(pawl::driver::Worker& worker) {
    // Only the old thread hands a task over, so it never runs on two at once.
    if (const int home = home_; home != worker.id()) {
        worker_ = &owner_->router()->scheduler().worker(home);
        enqueue();
        return;
    }
    queued_ = false;
    if (!scheduled_.exchange(false)) return;
    if (callback_) {
        callback_(this, user_data_);
    } else {
        static_cast<Element*>(user_data_)->run_task(this);
    }
}
