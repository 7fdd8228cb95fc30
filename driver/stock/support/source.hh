#pragma once

#include <click/notifier.hh>

#include "driver/stock/support/stock_element.hh"
#include "driver/stock/support/write_call.hh"

namespace pawl::stock {

// The base of elements that make packets, from a task or when pulled, until they run out.
class Source : public StockElement {
  public:
    void* cast(const char* type) override;
    int initialize(ErrorHandler* errh) override;

  protected:
    // Takes the keywords ACTIVE, STOP and END_CALL, with `stop_call` as the meaning of STOP.
    int configure_source(bool active, bool stop, const String& end_call, const String& stop_call,
                         ErrorHandler* errh);
    // Adds `active`, `count` and the task's handlers.
    void add_source_handlers();

    bool active() const { return active_; }
    void deactivate() { active_ = false; }
    Tally& count() { return count_; }
    Task& task() { return task_; }

    // Says that there may be packets again, or that there are none for now.
    void wake();
    void sleep() { not_empty_.sleep(); }
    // Says that the last packet has gone. The end call is made once, until the next wake().
    void finish();

  private:
    Task task_{this};
    ActiveNotifier not_empty_;
    WriteCall end_call_;
    Tally count_;
    bool active_ = true;
    bool finished_ = false;
};

}  // namespace pawl::stock
