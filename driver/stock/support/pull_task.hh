#pragma once

#include <click/notifier.hh>

namespace pawl::stock {

// However large BURST is, other tasks get a turn after this many packets.
inline constexpr unsigned max_burst = 1024;

// The task of an element that pulls from input 0. It sleeps while everything upstream is empty.
class PullTask : public Task {
  public:
    using Task::Task;

    void start(Element* owner, bool active = true) {
        initialize(owner, active);
        signal_ = Notifier::upstream_empty_signal(owner, 0, this);
    }

    // Schedules the task again if more packets may follow.
    PacketBatch* pull(uint64_t limit) {
        PacketBatch* batch = element()->input(0).pull_batch(limit < max_burst ? limit : max_burst);
        if (batch || signal_) fast_reschedule();
        return batch;
    }

  private:
    NotifierSignal signal_;
};

}  // namespace pawl::stock
