#pragma once

#include <click/config.h>

#include "elements/common/pawl_args.hh"

CLICK_DECLS

// A time such as `30` or `2h`, rounded up to the whole seconds in which deadlines are kept.
struct TimeoutArg {
    static bool parse(const String& text, uint32_t& seconds, const ArgContext& args) {
        using namespace std::chrono_literals;
        pawl::Duration time{};
        if (!DurationArg::parse(text, time, args) || time < 1s || time > 365 * 24h) {
            args.error("expected a time from a second to a year");
            return false;
        }
        seconds = std::chrono::ceil<std::chrono::seconds>(time).count();
        return true;
    }
};

CLICK_ENDDECLS
