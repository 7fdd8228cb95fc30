#include "driver/runtime/worker.hh"

#include <algorithm>
#include <mutex>

namespace pawl::driver {
namespace {

// How long tasks may keep scheduling one another before descriptors and timers get their turn.
constexpr int64_t task_slice_usec = 50;

}  // namespace

void Worker::enqueue(Task* task) {
    {
        const std::lock_guard guard(tasks_lock_);
        tasks_.push_back(task);
    }
    wake();
}

void Worker::forget(Task* task) {
    const std::lock_guard guard(tasks_lock_);
    std::erase(tasks_, task);
}

size_t Worker::queued_tasks() {
    const std::lock_guard guard(tasks_lock_);
    return tasks_.size();
}

Task* Worker::next_task() {
    const std::lock_guard guard(tasks_lock_);
    if (tasks_.empty()) return nullptr;
    Task* task = tasks_.front();
    tasks_.erase(tasks_.begin());
    return task;
}

void Worker::turn() {
    poll();
    poller_.dispatch();
    timers_.run_expired();
    run_tasks();
}

void Worker::poll() {
    // Announced before the checks, so work that arrives after them rings the doorbell.
    sleeping_ = true;
    std::optional<Timestamp> timeout;
    if (recalled_ || queued_tasks() > 0) {
        timeout = Timestamp();
    } else if (const auto expiry = timers_.next_expiry()) {
        timeout = std::max(*expiry - Timestamp::now_steady(), Timestamp());
    }
    const bool busy = timeout == Timestamp();
    if (busy) sleeping_ = false;
    if (!busy || !poller_.empty()) poller_.wait(timeout);
    sleeping_ = false;
}

void Worker::run_tasks() {
    size_t round = queued_tasks();
    if (round == 0) return;
    const Timestamp deadline = Timestamp::now_steady() + Timestamp::make_usec(task_slice_usec);
    do {
        for (; round > 0; --round) {
            if (Task* task = next_task()) task->run_on(*this);
        }
        round = queued_tasks();
    } while (round > 0 && !recalled_ && Timestamp::now_steady() < deadline);
}

}  // namespace pawl::driver
