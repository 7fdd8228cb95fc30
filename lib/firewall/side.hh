#pragma once

#include <cstdint>

namespace pawl::firewall {

// Where a packet comes from.
enum class Side : uint8_t { inside, outside };

constexpr Side opposite(Side side) {
    return side == Side::inside ? Side::outside : Side::inside;
}

}  // namespace pawl::firewall
