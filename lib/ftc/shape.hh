#pragma once

#include <algorithm>
#include <cstdint>

namespace pawl::ftc {

inline constexpr unsigned max_middleboxes = 8;
inline constexpr unsigned max_failures = 4;

// Rises with each recovery. Frames, logs and held packets of different epochs never meet.
using Epoch = uint64_t;

// Forward packets enter inside and leave outside. Replies do the opposite.
enum class Direction : uint8_t { forward, reply };
enum class Side : uint8_t { inside, outside };

// A chain as a ring of nodes. Middlebox i runs at position i, the head of its replication group,
// and the next `failures` nodes are its replicas. Any nodes after the last middlebox only
// replicate.
struct Shape {
    uint8_t middleboxes = 1;
    uint8_t failures = 1;
    uint16_t mtu = 1500;  // Of the edges.

    bool is_valid() const {
        return middleboxes > 0 && middleboxes <= max_middleboxes && failures <= max_failures;
    }
    unsigned nodes() const { return std::max<unsigned>(middleboxes, failures + 1); }
    unsigned after(unsigned position, unsigned steps = 1) const {
        return (position + steps) % nodes();
    }
    unsigned before(unsigned position) const { return after(position, nodes() - 1); }

    bool holds(unsigned position, unsigned group) const {
        return group < middleboxes && after(position, nodes() - group) <= failures;
    }
    unsigned tail_of(unsigned group) const { return after(group, failures); }
    unsigned position_of(Side side) const { return side == Side::inside ? 0 : middleboxes - 1; }

    bool operator==(const Shape&) const = default;
    void fields(auto& archive) { archive(middleboxes, failures, mtu); }
};

inline Side exit_of(Direction direction) {
    return direction == Direction::forward ? Side::outside : Side::inside;
}

}  // namespace pawl::ftc
