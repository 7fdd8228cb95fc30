#pragma once

#include <algorithm>
#include <cstdint>

// Deadlines and timeouts are in the seconds of Transaction::seconds().

namespace pawl::middlebox {

constexpr bool has_expired(uint32_t deadline, uint32_t now) {
    return now >= deadline;
}

// The deadline for a record that has just been used; pass 0 for a new one. It runs up to an eighth
// of the timeout late and never early, so a busy flow's record changes once in that eighth.
// A shorter timeout takes effect at once.
constexpr uint32_t renewed_deadline(uint32_t deadline, uint32_t now, uint32_t timeout) {
    const uint64_t due = uint64_t{now} + timeout;
    const uint64_t latest = std::min<uint64_t>(due + std::max(timeout / 8, 1U), UINT32_MAX);
    return deadline > due && deadline <= latest ? deadline : static_cast<uint32_t>(latest);
}

}  // namespace pawl::middlebox
