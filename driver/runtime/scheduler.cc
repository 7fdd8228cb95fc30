#include "driver/runtime/scheduler.hh"

#include <click/router.hh>

#include <sys/prctl.h>

#include <thread>

#include "driver/api/packet_pool.hh"

namespace {

unsigned thread_count = 1;
constinit thread_local unsigned this_thread_id = 0;
constinit thread_local int exclusive_depth = 0;

// Linux's default lets a timer fire 50 microseconds late.
constexpr unsigned long timer_slack_nsec = 1000;

}  // namespace

unsigned click_current_cpu_id() {
    return this_thread_id;
}

unsigned click_max_cpu_ids() {
    return thread_count;
}

namespace pawl::driver {

Worker& home_worker(const Element* element) {
    const Router& router = *element->router();
    return router.scheduler().worker(router.home_thread_id(element));
}

Scheduler::Scheduler(int threads, std::vector<cpu_set_t> cores) : cores_(std::move(cores)) {
    thread_count = threads;
    for (int id = 0; id < threads; ++id) workers_.emplace_back(id);
}

void Scheduler::run() {
    running_ = static_cast<int>(workers_.size());
    std::vector<std::jthread> threads;
    try {
        for (size_t id = 1; id < workers_.size(); ++id) {
            threads.emplace_back([this, id] { work(workers_[id]); });
        }
        work(workers_.front());
    } catch (...) {
        stop();  // The threads are about to be joined.
        throw;
    }
}

void Scheduler::work(Worker& worker) {
    this_thread_id = worker.id();
    if (!cores_.empty()) sched_setaffinity(0, sizeof(cpu_set_t), &cores_[worker.id()]);
    prctl(PR_SET_TIMERSLACK, timer_slack_nsec);
    while (!stopping_) {
        if (worker.take_recall()) {
            if (std::unique_lock lock(mutex_); paused_) park(lock);
            if (worker.id() == 0) answer_stop_requests();
            if (stopping_) break;
        }
        worker.turn();
    }
    drain_packet_pool();
    const std::lock_guard guard(mutex_);
    --running_;
    changed_.notify_all();
}

void Scheduler::stop() {
    stopping_ = true;
    for (Worker& worker : workers_) worker.recall();
}

bool Scheduler::set_stop_policy(StopPolicy* policy) {
    if (policy_) return false;
    policy_ = policy;
    return true;
}

void Scheduler::request_stop() {
    ++stop_requests_;
    workers_.front().recall();
}

void Scheduler::interrupt() {
    interrupted_ = true;
    workers_.front().recall();
}

void Scheduler::answer_stop_requests() {
    int requests = stop_requests_.exchange(0);
    if (requests == 0 && !interrupted_) return;
    if (!policy_) return stop();
    const Exclusive alone(*this);
    for (; requests > 0 && !stopping_; --requests) policy_->stop_requested();
    if (interrupted_ && !stopping_) {
        policy_->interrupted();
        stop();
    }
}

Scheduler::Exclusive::Exclusive(Scheduler& scheduler) : scheduler_(scheduler) {
    if (exclusive_depth++ == 0) scheduler_.pause_others();
}

Scheduler::Exclusive::~Exclusive() {
    if (--exclusive_depth == 0) scheduler_.resume_others();
}

void Scheduler::pause_others() {
    std::unique_lock lock(mutex_);
    while (paused_) park(lock);
    paused_ = true;
    for (Worker& worker : workers_) {
        if (static_cast<unsigned>(worker.id()) != this_thread_id) worker.recall();
    }
    changed_.wait(lock, [this] { return parked_ >= running_ - 1; });
}

void Scheduler::resume_others() {
    const std::lock_guard guard(mutex_);
    paused_ = false;
    parked_ = 0;
    ++pauses_ended_;
    changed_.notify_all();
}

// Waits for the end of this pause only, so that every thread gets a turn between two pauses.
void Scheduler::park(std::unique_lock<std::mutex>& lock) {
    ++parked_;
    changed_.notify_all();
    changed_.wait(lock, [this, seen = pauses_ended_] { return pauses_ended_ != seen; });
}

}  // namespace pawl::driver
