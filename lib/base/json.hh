#pragma once

#include "lib/base/metrics.hh"
#include "lib/base/protection.hh"

// The pieces of JSON that the systems' answers share.

namespace pawl {

// In quotes. The text may be any bytes, and the result is ASCII.
std::string json_string(std::string_view text);

// A node's status. `members` are the system's own, separated by commas.
std::string json_status(const Protection& protection, std::string_view members,
                        const Metrics& counters);

}  // namespace pawl
