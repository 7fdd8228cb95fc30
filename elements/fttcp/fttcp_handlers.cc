#include <click/config.h>

#include <click/error.hh>
#include <csignal>

#include "elements/common/pawl_args.hh"
#include "elements/fttcp/fttcp.hh"
#include "elements/hatcp/hatcp.hh"
#include "lib/fttcp/report.hh"

// What operators read from FTTCP and write to it. Any thread may be the caller.

CLICK_DECLS

namespace {

// Zero if there is none.
int signal_named(std::string_view name) {
    if (name.starts_with("SIG")) name.remove_prefix(3);
    for (int number = 1; number < SIGRTMIN; ++number) {
        const char* known = sigabbrev_np(number);
        if (known != nullptr && name == known) return number;
    }
    return 0;
}

}  // namespace

pawl::fttcp::Report FTTCP::lane_report() const {
    pawl::fttcp::Report report;
    if (group_ != nullptr) group_->while_lane_waits([&] { report = lane_->report(); });
    return report;
}

void FTTCP::report(pawl::Exposition& out) {
    lane_report().expose(out);
}

void FTTCP::add_handlers() {
    add_reading_handlers(
        this, pawl::fttcp::Report::readings(),
        [](const FTTCP& self, const auto& reading) { return reading.read(self.lane_report()); });
    add_read_handler("pid", read_pid, 0);
    add_write_handler("signal", write_signal, 0);
    add_metrics_handlers(this);
}

String FTTCP::read_pid(Element* element, void*) {
    const auto* self = static_cast<FTTCP*>(element);
    int pid = 0;
    self->group_->while_lane_waits([&] { pid = self->server_->pid(); });
    return String(pid);
}

int FTTCP::write_signal(const String& text, Element* element, void*, ErrorHandler* errh) {
    const auto* self = static_cast<FTTCP*>(element);
    const int number = signal_named(view_of(cp_uncomment(text)));
    if (number == 0) return errh->error("expected a signal's name, such as HUP");
    bool is_sent = false;
    self->group_->while_lane_waits([&] {
        is_sent = self->lane_->report().state == pawl::fttcp::State::live &&
                  self->server_->signal(number);
    });
    return is_sent ? 0 : errh->error("this node's server is not live: send it to the primary's");
}

CLICK_ENDDECLS
