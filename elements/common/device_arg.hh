#pragma once

#include <click/config.h>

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

CLICK_ENDDECLS
