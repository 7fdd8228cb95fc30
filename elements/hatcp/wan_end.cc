#include <click/config.h>

#include "elements/hatcp/wan_end.hh"

#include <click/error.hh>

#include "elements/common/host_facts.hh"
#include "elements/common/pawl_args.hh"
#include "elements/hatcp/backend_check.hh"
#include "elements/hatcp/hatcp.hh"

CLICK_DECLS

namespace wan = pawl::wan;

int WANEnd::configure(Vector<String>& conf, ErrorHandler* errh) {
    String key_file;
    if (Args(conf, this, errh)
            .read_mp("STACK", ElementCastArg("HATCP"), stack_)
            .read_mp("PORT", port_)
            .read_mp("BACKEND", AddressArg(), settings_.backend)
            .read_m("KEYFILE", FilenameArg(), key_file)
            .read("CACHE", settings_.cache)
            .read("WINDOW", settings_.window)
            .read("LEVEL", settings_.level)
            .read("MAX_STREAMS", settings_.max_streams)
            .read("TIMEOUT", DurationArg(), settings_.timeout)
            .read(tunnels_keyword_, settings_.tunnels)
            .complete() < 0) {
        return -1;
    }
    if (check_ranges(errh) < 0) return -1;
    if (!stack_->configured()) return 0;  // It has reported the cause, and stops the router.
    if (check_backend_route(stack_->interface(), settings_.backend, errh) < 0) return -1;
    if (stack_->add_service(wan::Accelerator::service(port_, settings_), errh) < 0) return -1;
    stack_->complete_service(port_, [this, path = std::string(view_of(key_file))] {
        settings_.key = pawl::read_key_file(path);
        return wan::Accelerator::service(port_, settings_);
    });
    return 0;
}

int WANEnd::check_ranges(ErrorHandler* errh) const {
    const auto within = [&](const char* keyword, int64_t value, int64_t least, int64_t most) {
        if (value >= least && value <= most) return true;
        errh->error("%s must be from %d to %d", keyword, static_cast<int>(least),
                    static_cast<int>(most));
        return false;
    };
    if (settings_.timeout < wan::min_timeout || settings_.timeout > wan::max_timeout) {
        return errh->error("the tunnel's TIMEOUT must be from 5s to 1h");
    }
    const bool in_range = within("CACHE", settings_.cache, wan::min_cache, wan::max_cache) &&
                          within("WINDOW", settings_.window, wan::min_window, wan::max_window) &&
                          within("LEVEL", settings_.level, 0, wan::max_level) &&
                          within("MAX_STREAMS", settings_.max_streams, 1, wan::most_streams) &&
                          within(tunnels_keyword_, settings_.tunnels, 1, wan::most_tunnels);
    return in_range ? 0 : -1;
}

int WANEnd::initialize(ErrorHandler* errh) {
    return check_backend_not_host(settings_.backend, errh);
}

pawl::Metrics WANEnd::numbers() const {
    const Totals sum = totals();
    pawl::Metrics all = pawl::values_of(sum.counters);
    pawl::report(all, sum.gauges);
    return all;
}

WANEnd::Totals WANEnd::totals() const {
    Totals sum;
    stack_->each_function(port_, [&](const pawl::hatcp::Function& function) {
        const auto& shard = static_cast<const wan::Accelerator&>(function);
        pawl::add_counters(sum.counters, shard.counters());
        pawl::add_counters(sum.gauges, shard.gauges());
        if (!shard.last_error().empty()) sum.last_error += shard.last_error() + "\n";
    });
    if (!sum.last_error.empty()) sum.last_error.pop_back();
    return sum;
}

void WANEnd::add_handlers() {
    add_value_handlers<&WANEnd::numbers>(this);
    add_read_handler("last_error", read_last_error, 0);
    add_metrics_handlers(this);
}

String WANEnd::read_last_error(Element* element, void*) {
    return click_string(static_cast<WANEnd*>(element)->totals().last_error);
}

void WANEnd::report(pawl::Exposition& out) {
    const Totals sum = totals();
    out.counters("wan", pawl::values_of(sum.counters), wan::metric_help);
    out.gauges("wan", pawl::values_of(sum.gauges), wan::metric_help);
}

CLICK_ENDDECLS
