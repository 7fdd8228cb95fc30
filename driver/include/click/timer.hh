#pragma once

#include <click/element.hh>
#include <click/timestamp.hh>

namespace pawl::driver {
class TimerQueue;
class Worker;
}  // namespace pawl::driver

// Fires once, on its owner's home thread, no earlier than its expiry on the steady clock.
// Any thread may schedule it.
class Timer {
  public:
    using TimerCallback = void (*)(Timer* timer, void* user_data);

    explicit Timer(Element* element);  // Calls element->run_timer().
    explicit Timer(Task* task);        // Schedules the task.
    Timer(TimerCallback callback, void* user_data) : callback_(callback), user_data_(user_data) {}
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { unschedule(); }

    void initialize(Element* owner);
    bool initialized() const { return owner_ != nullptr; }
    Element* element() const { return owner_; }

    bool scheduled() const { return position_.load(std::memory_order_relaxed) >= 0; }
    const Timestamp& expiry_steady() const { return expiry_; }

    void schedule_at_steady(const Timestamp& when);
    void schedule_at(const Timestamp& wall_time) { schedule_after(wall_time - Timestamp::now()); }
    void schedule_now() { schedule_after(Timestamp()); }
    void schedule_after(const Timestamp& delay) {
        schedule_at_steady(Timestamp::now_steady() + delay);
    }
    void schedule_after_sec(uint32_t delay) { schedule_after(Timestamp::make_sec(delay)); }
    void schedule_after_msec(uint32_t delay) { schedule_after(Timestamp::make_msec(delay)); }
    // These count from the previous expiry, so that a periodic timer does not drift.
    void reschedule_after(const Timestamp& delay) { schedule_at_steady(expiry_ + delay); }
    void reschedule_after_sec(uint32_t delay) { reschedule_after(Timestamp::make_sec(delay)); }
    void reschedule_after_msec(uint32_t delay) { reschedule_after(Timestamp::make_msec(delay)); }
    void unschedule();
    void clear() { unschedule(); }

  private:
    friend class pawl::driver::TimerQueue;

    TimerCallback callback_;
    void* user_data_;
    Element* owner_ = nullptr;
    pawl::driver::Worker* worker_ = nullptr;
    Timestamp expiry_;
    std::atomic<int> position_ = -1;  // In the worker's queue.
};
