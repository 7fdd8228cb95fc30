#pragma once

#include <cstdint>

namespace pawl::middlebox {

// Where a packet comes from: by a middlebox's port 0, or by its port 1.
enum class Side : uint8_t { inside, outside };

constexpr Side opposite(Side side) {
    return side == Side::inside ? Side::outside : Side::inside;
}

}  // namespace pawl::middlebox
