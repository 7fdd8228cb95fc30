#include "driver/stock/support/source.hh"

#include <utility>

namespace pawl::stock {

void* Source::cast(const char* type) {
    if (String(type) == Notifier::EMPTY_NOTIFIER) return static_cast<Notifier*>(&not_empty_);
    return StockElement::cast(type);
}

int Source::configure_source(bool active, bool stop, const String& end_call,
                             const String& stop_call, ErrorHandler* errh) {
    if (stop && end_call) return errh->error("give either STOP or END_CALL, not both");
    active_ = active;
    end_call_ = WriteCall(stop ? stop_call : end_call);
    return 0;
}

int Source::initialize(ErrorHandler* errh) {
    if (output_is_push(0)) task_.initialize(this, active_);
    return end_call_.resolve(this, errh);
}

void Source::add_source_handlers() {
    expose_setting("active", active_, [this] { wake(); });
    expose("count", count_);
    if (output_is_push(0)) add_task_handlers(&task_);
}

void Source::wake() {
    if (!active_) return;
    finished_ = false;
    if (output_is_push(0)) {
        task_.reschedule();
    } else {
        not_empty_.wake();
    }
}

// Sleeping comes first, because the handler may restart the source.
void Source::finish() {
    sleep();
    if (!std::exchange(finished_, true)) end_call_();
}

}  // namespace pawl::stock
