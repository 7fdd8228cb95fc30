#pragma once

#include <click/config.h>

#include <click/element.hh>
#include <click/error.hh>
#include <click/glue.hh>
#include <exception>
#include <string>
#include <string_view>

// How the library's failures and news reach the user.

CLICK_DECLS

// Turns what `step` throws into an element's error.
int reporting_failure(ErrorHandler* errh, const auto& step) {
    try {
        step();
        return 0;
    } catch (const std::exception& failure) {
        return errh->error("%s", failure.what());
    }
}

inline void log_from(const Element* element, std::string_view message) {
    click_chatter("%s: %s", element->name().c_str(), std::string(message).c_str());
}

CLICK_ENDDECLS
