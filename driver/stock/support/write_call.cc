#include "driver/stock/support/write_call.hh"

namespace pawl::stock {

int WriteCall::resolve(Element* context, ErrorHandler* errh) {
    value_ = text_;
    const String target = cp_shift_spacevec(value_);
    if (!target) return 0;

    target_ = driver::require_handler(*context, target, Handler::f_write, errh);
    return target_.handler ? 0 : -1;
}

void WriteCall::operator()() const {
    if (!target_.handler) return;
    // A copy, because the handler may replace this very call.
    target_.handler->call_write(String(value_), target_.element, ErrorHandler::default_handler());
}

}  // namespace pawl::stock
