#pragma once

#include "lib/base/archive.hh"

namespace pawl {

// No clock gets this far from its origin, and sums of a few such times cannot overflow.
inline constexpr Duration longest_time = 100 * 365 * 24h;

// For a reading of another node's clock. Throws DecodeError.
inline Time plausible(Time time) {
    if (time < Time(-longest_time) || time > Time(longest_time)) {
        throw DecodeError("a time is out of range");
    }
    return time;
}

}  // namespace pawl
