#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace pawl {

// What every system says of itself, under the same names in its status and in its metrics.
struct Protection {
    std::string_view role;
    std::optional<uint64_t> epoch{};     // Only in a system that fences.
    std::optional<bool> is_protected{};  // Only on a node that holds the clients' state.
    bool is_degraded = false;  // It is in service, with less protection than it should have.
};

}  // namespace pawl
