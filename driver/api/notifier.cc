#include <click/config.h>
#include <click/notifier.hh>
#include <click/router.hh>

#include <algorithm>
#include <set>

#include "driver/runtime/wiring.hh"

bool NotifierSignal::active() const {
    return busy_ || std::ranges::any_of(sources_, &Notifier::active);
}

NotifierSignal& NotifierSignal::operator+=(const NotifierSignal& other) {
    busy_ |= other.busy_;
    sources_.insert(sources_.end(), other.sources_.begin(), other.sources_.end());
    return *this;
}

int Notifier::add_listener(Task* task) {
    if (std::ranges::count(listeners_, task) == 0) listeners_.push_back(task);
    return 0;
}

NotifierSignal Notifier::upstream_empty_signal(Element* element, int port, Task* listener) {
    return search(element, false, port, listener);
}

NotifierSignal Notifier::downstream_full_signal(Element* element, int port, Task* listener) {
    return search(element, true, port, listener);
}

NotifierSignal Notifier::search(Element* start, bool downstream, int port, Task* listener) {
    using pawl::driver::Endpoint;
    const Router& router = *start->router();
    const char* type = downstream ? FULL_NOTIFIER : EMPTY_NOTIFIER;
    NotifierSignal signal = NotifierSignal::idle_signal();
    std::set<Endpoint> seen;
    for (std::vector<Endpoint> exits = {{start->eindex(), port}}; !exits.empty();) {
        const Endpoint exit = exits.back();
        exits.pop_back();
        for (const Endpoint entry : router.wiring().peers(downstream, exit)) {
            if (!seen.insert(entry).second) continue;
            Element* element = router.element(entry.element);
            const auto onward = pawl::driver::flow_through(*element, !downstream, entry.port);
            if (void* found = element->port_cast(!downstream, entry.port, type)) {
                auto* notifier = static_cast<Notifier*>(found);
                signal.sources_.push_back(notifier);
                if (listener) notifier->add_listener(listener);
                if (notifier->search_ == SEARCH_STOP) continue;
            } else if (onward.empty() || element->port(!downstream, entry.port).active()) {
                // Packets start, end or are stored here, and nothing will say when.
                signal.busy_ = true;
                continue;
            }
            for (const int next : onward) exits.push_back({entry.element, next});
        }
    }
    return signal;
}

void ActiveNotifier::set_active(bool active, bool schedule) {
    if (active_.exchange(active) || !active || !schedule) return;
    for (Task* listener : listeners_) listener->reschedule();
}
