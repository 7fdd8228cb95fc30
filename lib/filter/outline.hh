#pragma once

#include "lib/filter/expression.hh"

namespace pawl::filter {

// Some bits of one word of a packet, and their values.
struct Bits {
    Layer layer = Layer::link;
    uint32_t offset = 0;
    uint32_t mask = 0;
    uint32_t value = 0;

    bool is_in_word_of(const Bits& other) const {
        return layer == other.layer && offset == other.offset;
    }
};

// The packets that have all of these bits. No word comes twice, and no mask is zero.
using Outline = std::vector<Bits>;

// Each packet that matches the pattern fits one of these. A packet that fits need not match, since
// they leave out what cannot be said in a few bits, such as `not`.
std::vector<Outline> outlines_of(const Expression& pattern);

}  // namespace pawl::filter
