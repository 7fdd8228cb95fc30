#pragma once

#include <click/config.h>

#include <click/error.hh>
#include <stdexcept>

#include "elements/common/pawl_args.hh"
#include "lib/net/device_name.hh"

CLICK_DECLS

struct DeviceArg {
    static bool parse(const String& text, pawl::DeviceName& result, const ArgContext& args) {
        try {
            result = pawl::DeviceName::parse(view_of(cp_unquote(text)));
            return true;
        } catch (const std::runtime_error& problem) {
            args.error("%s", problem.what());
            return false;
        }
    }
};

// Turns what `step` throws into an element's error.
int reporting_failure(ErrorHandler* errh, const auto& step) {
    try {
        step();
        return 0;
    } catch (const std::exception& failure) {
        return errh->error("%s", failure.what());
    }
}

CLICK_ENDDECLS
