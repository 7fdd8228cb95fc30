#include <click/config.h>

#include "elements/ftc/boxes/threshold_call.hh"

#include <click/error.hh>
#include <click/router.hh>
#include <utility>

#include "elements/common/pawl_args.hh"

CLICK_DECLS

int ThresholdCall::parse(String text, ErrorHandler* errh) {
    uint64_t threshold = 0;
    if (!IntArg().parse(cp_shift_spacevec(text), threshold)) {
        return errh->error("a call has the form %<COUNT HANDLER [VALUE]%>");
    }
    threshold_ = threshold;
    target_ = cp_shift_spacevec(text);
    value_ = text;
    return 0;
}

int ThresholdCall::resolve(Element* context, ErrorHandler* errh) {
    if (!target_) return 0;
    Router* router = context->router();
    const int dot = target_.find_right('.');
    handler_name_ = target_.substring(dot + 1);
    if (dot > 0) {
        element_ = router->find(target_.substring(0, dot), context);
    } else {
        const bool is_own = dot < 0 && Router::handler(context, handler_name_) != nullptr;
        element_ = is_own ? context : router->root_element();
    }
    const Handler* handler = element_ ? Router::handler(element_, handler_name_) : nullptr;
    if (handler != nullptr && handler->writable()) return 0;
    return errh->error("no write handler %<%s%>", target_.c_str());
}

bool ThresholdCall::becomes_due(uint64_t total) {
    return element_ != nullptr && threshold_ && total >= *threshold_ &&
           !std::exchange(called_, true);
}

void ThresholdCall::call() const {
    Router::handler(element_, handler_name_)
        ->call_write(value_, element_, ErrorHandler::default_handler());
}

CLICK_ENDDECLS
