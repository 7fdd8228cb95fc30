#include "driver/runtime/timer_queue.hh"

#include <mutex>

namespace pawl::driver {

bool TimerQueue::schedule(Timer* timer, Timestamp when) {
    const std::lock_guard guard(lock_);
    timer->expiry_ = when;
    if (!timer->scheduled()) heap_.push_back(timer);
    settle(timer, timer->scheduled() ? timer->position_.load() : heap_.size() - 1);
    return heap_.front() == timer;
}

void TimerQueue::cancel(Timer* timer) {
    const std::lock_guard guard(lock_);
    if (timer->scheduled()) remove(timer);
}

std::optional<Timestamp> TimerQueue::next_expiry() {
    const std::lock_guard guard(lock_);
    if (heap_.empty()) return std::nullopt;
    return heap_.front()->expiry_;
}

void TimerQueue::run_expired() {
    // Bounded, so that a timer which keeps scheduling itself in the past starves nothing.
    constexpr int max_per_turn = 64;
    const Timestamp now = Timestamp::now_steady();
    for (int i = 0; i < max_per_turn; ++i) {
        Timer* timer = take_expired(now);
        if (!timer) return;
        timer->callback_(timer, timer->user_data_);
    }
}

Timer* TimerQueue::take_expired(Timestamp now) {
    const std::lock_guard guard(lock_);
    if (heap_.empty() || heap_.front()->expiry_ > now) return nullptr;
    Timer* first = heap_.front();
    remove(first);
    return first;
}

void TimerQueue::remove(Timer* timer) {
    Timer* last = heap_.back();
    heap_.pop_back();
    if (last != timer) settle(last, timer->position_);
    timer->position_.store(-1, std::memory_order_relaxed);
}

// Moves the hole up or down to where `timer` belongs, and puts it there.
void TimerQueue::settle(Timer* timer, size_t hole) {
    for (; hole > 0 && timer->expiry_ < heap_[(hole - 1) / 2]->expiry_; hole = (hole - 1) / 2) {
        place(heap_[(hole - 1) / 2], hole);
    }
    for (size_t child; (child = 2 * hole + 1) < heap_.size(); hole = child) {
        if (child + 1 < heap_.size() && heap_[child + 1]->expiry_ < heap_[child]->expiry_) ++child;
        if (timer->expiry_ <= heap_[child]->expiry_) break;
        place(heap_[child], hole);
    }
    place(timer, hole);
}

void TimerQueue::place(Timer* timer, size_t position) {
    heap_[position] = timer;
    timer->position_.store(static_cast<int>(position), std::memory_order_relaxed);
}

}  // namespace pawl::driver
