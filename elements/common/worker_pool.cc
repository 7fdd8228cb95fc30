#include "elements/common/worker_pool.hh"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <vector>

#include "elements/common/doorbell.hh"
#include "elements/common/quiet_thread.hh"

namespace pawl {

struct WorkerPool::Shared {
    void work();

    size_t max_threads = 0;
    size_t max_waiting = 0;
    Doorbell doorbell;

    std::mutex mutex;
    std::condition_variable wake;
    std::deque<Job> waiting;
    std::vector<Completion> done;
    size_t threads = 0;
    size_t busy = 0;
    bool stopping = false;
};

void WorkerPool::Shared::work() {
    std::unique_lock lock(mutex);
    while (true) {
        wake.wait(lock, [this] { return stopping || !waiting.empty(); });
        if (stopping) return;
        const Job job = std::move(waiting.front());
        waiting.pop_front();
        ++busy;
        lock.unlock();
        Completion completion = job();
        lock.lock();
        --busy;
        done.push_back(std::move(completion));
        doorbell.ring();
    }
}

WorkerPool::WorkerPool(size_t max_threads, size_t max_waiting)
    : shared_(std::make_shared<Shared>()) {
    shared_->max_threads = max_threads;
    shared_->max_waiting = max_waiting;
}

WorkerPool::~WorkerPool() {
    const std::lock_guard lock(shared_->mutex);
    shared_->stopping = true;
    shared_->wake.notify_all();
}

bool WorkerPool::add(Job job) {
    Shared& pool = *shared_;
    const std::lock_guard lock(pool.mutex);
    const bool had_room = pool.waiting.size() < pool.max_waiting;
    if (!had_room) pool.waiting.pop_front();
    pool.waiting.push_back(std::move(job));
    pool.wake.notify_one();
    if (pool.threads < std::min(pool.max_threads, pool.busy + pool.waiting.size())) {
        try {
            thread_without_signals([shared = shared_] { shared->work(); }).detach();
            ++pool.threads;
        } catch (const std::system_error&) {
            // The job waits for a thread that there is, or that the next job starts.
        }
    }
    return had_room;
}

int WorkerPool::fd() const {
    return shared_->doorbell.fd();
}

void WorkerPool::finish() {
    std::vector<Completion> done;
    {
        const std::lock_guard lock(shared_->mutex);
        shared_->doorbell.silence();
        done.swap(shared_->done);
    }
    for (const Completion& completion : done) completion();
}

}  // namespace pawl
