#include "lib/filter/outline.hh"

#include <algorithm>

namespace pawl::filter {
namespace {

using Outlines = std::vector<Outline>;

// For one pattern. A range of ports takes up to 30, and twice that for TCP and UDP.
constexpr size_t max_outlines = 64;

Outlines any_packet() {
    return {Outline{}};
}

// False if no packet could fit the result.
bool narrow(Outline& outline, const Bits& more) {
    for (Bits& known : outline) {
        if (!known.is_in_word_of(more)) continue;
        if (((known.value ^ more.value) & known.mask & more.mask) != 0) return false;
        known.mask |= more.mask;
        known.value |= more.value;
        return true;
    }
    outline.push_back(more);
    return true;
}

// If that would make too many, `right` is left out.
Outlines in_both(Outlines left, const Outlines& right) {
    Outlines result;
    for (const Outline& one : left) {
        for (const Outline& other : right) {
            Outline both = one;
            if (!std::ranges::all_of(other, [&](const Bits& bits) { return narrow(both, bits); })) {
                continue;
            }
            if (result.size() == max_outlines) return left;
            result.push_back(std::move(both));
        }
    }
    return result;
}

Outlines in_either(Outlines left, const Outlines& right) {
    const auto is_open = [](const Outline& outline) { return outline.empty(); };
    left.insert(left.end(), right.begin(), right.end());
    return left.size() > max_outlines || std::ranges::any_of(left, is_open) ? any_packet() : left;
}

// A value above `bound` agrees with it down to a bit that is 0 in `bound`. For one below, it is 1.
Outlines beyond(const Test& test, uint32_t bound, bool above) {
    Outlines result;
    for (uint32_t bit = 1; bit != 0; bit <<= 1) {
        if ((test.mask & bit) == 0 || ((bound & bit) != 0) == above) continue;
        const uint32_t prefix = test.mask & ~(bit - 1);
        result.push_back({{test.layer, test.offset, prefix, (bound ^ bit) & prefix}});
    }
    return result;
}

Outlines with_answer(const Test& test, bool answer) {
    if (test.when_short == answer || (test.value & ~test.mask) != 0) return any_packet();
    if (!test.greater) {
        return answer ? Outlines{{{test.layer, test.offset, test.mask, test.value}}} : any_packet();
    }
    if (answer) return beyond(test, test.value, true);
    if (test.value == test.mask) return any_packet();
    const uint32_t next_value = ((test.value | ~test.mask) + 1) & test.mask;
    return beyond(test, next_value, false);
}

}  // namespace

Outlines outlines_of(const Expression& pattern) {
    const std::vector<Expression>& operands = pattern.operands;
    Outlines result;
    switch (pattern.kind) {
        case Expression::Kind::test: return with_answer(pattern.test, true);
        case Expression::Kind::negation:
            if (operands[0].kind != Expression::Kind::test) return any_packet();
            return with_answer(operands[0].test, false);
        case Expression::Kind::choice:
            return in_either(in_both(outlines_of(operands[0]), outlines_of(operands[1])),
                             outlines_of(operands[2]));
        case Expression::Kind::any:
            for (const Expression& one : operands) {
                result = in_either(std::move(result), outlines_of(one));
            }
            break;
        case Expression::Kind::all:
            result = any_packet();
            for (const Expression& one : operands) {
                result = in_both(std::move(result), outlines_of(one));
            }
            break;
    }
    return result;
}

}  // namespace pawl::filter
