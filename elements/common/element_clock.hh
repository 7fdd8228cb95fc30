#pragma once

#include <click/config.h>

#include <click/timestamp.hh>

#include "lib/base/time.hh"

CLICK_DECLS

// The host's steady clock, in the library's terms.
inline pawl::Time steady_now() {
    return pawl::Time(pawl::Duration(Timestamp::now_steady().usecval()));
}

inline Timestamp steady_timestamp(pawl::Time time) {
    return Timestamp::make_usec(time.time_since_epoch().count());
}

CLICK_ENDDECLS
