#pragma once

#include <click/element.hh>

#include <atomic>

namespace pawl::driver {
class Worker;
}

// Work that runs once on its thread each time it is scheduled. Any thread may schedule it.
class Task {
  public:
    using TaskCallback = bool (*)(Task* task, void* user_data);

    explicit Task(Element* element) : user_data_(element) {}  // Calls element->run_task().
    Task(TaskCallback callback, void* user_data) : callback_(callback), user_data_(user_data) {}
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    ~Task();

    // Puts the task on its owner's home thread.
    void initialize(Element* owner, bool schedule);
    bool initialized() const { return owner_ != nullptr; }
    Element* element() const { return owner_; }

    bool scheduled() const { return scheduled_; }
    void reschedule();
    void fast_reschedule() { reschedule(); }
    void unschedule() { scheduled_ = false; }

    int home_thread_id() const { return home_; }
    void move_thread(int thread);

  private:
    friend class pawl::driver::Worker;

    void enqueue();
    void run_on(pawl::driver::Worker& worker);

    TaskCallback callback_ = nullptr;
    void* user_data_;
    Element* owner_ = nullptr;
    std::atomic<pawl::driver::Worker*> worker_ = nullptr;  // Follows home_ between two runs.
    std::atomic<int> home_ = 0;
    std::atomic<bool> scheduled_ = false;
    std::atomic<bool> queued_ = false;
};
