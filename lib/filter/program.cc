#include "lib/filter/program.hh"

#include <array>
#include <bit>
#include <cstring>
#include <endian.h>
#include <optional>

namespace pawl::filter {
namespace {

bool passes(const Test& test, std::span<const uint8_t> bytes) {
    uint32_t word = 0;
    if (size_t{test.offset} + 4 <= bytes.size()) [[likely]] {
        std::memcpy(&word, &bytes[test.offset], 4);
    } else {
        const size_t needed = 4 - std::countr_zero(test.mask) / 8;
        if (test.offset + needed > bytes.size()) return test.when_short;
        std::memcpy(&word, &bytes[test.offset], needed);
    }
    word = be32toh(word) & test.mask;
    return test.greater ? word > test.value : word == test.value;
}

// The answer to `next`, if the answer to `known` settles it.
std::optional<bool> implied(const Test& next, const Test& known, bool answer) {
    if (next == known) return answer;
    const bool value_is_known = answer && !known.greater && !known.when_short;
    const bool same_bits =
        next.layer == known.layer && next.offset == known.offset && next.mask == known.mask;
    if (!value_is_known || !same_bits) return std::nullopt;
    return next.greater ? known.value > next.value : known.value == next.value;
}

}  // namespace

// Compiling back to front means that every jump's target exists already.
Program::Program(std::span<const Rule> rules) {
    for (auto rule = rules.rbegin(); rule != rules.rend(); ++rule) {
        entry_ = compile(rule->pattern, to_target(rule->verdict), entry_);
    }
}

Program::Target Program::compile(const Expression& expression, Target yes, Target no) {
    const std::vector<Expression>& operands = expression.operands;
    switch (expression.kind) {
        case Expression::Kind::negation: return compile(operands[0], no, yes);
        case Expression::Kind::all:
            for (size_t i = operands.size(); i-- > 0;) yes = compile(operands[i], yes, no);
            return yes;
        case Expression::Kind::any:
            for (size_t i = operands.size(); i-- > 0;) no = compile(operands[i], yes, no);
            return no;
        case Expression::Kind::choice: {
            const Target then = compile(operands[1], yes, no);
            const Target otherwise = compile(operands[2], yes, no);
            return compile(operands[0], then, otherwise);
        }
        case Expression::Kind::test: break;
    }
    const Test& test = expression.test;
    steps_.push_back({test, skip_decided(yes, test, true), skip_decided(no, test, false)});
    return static_cast<Target>(steps_.size() - 1);
}

// A UDP packet thus passes a run of TCP rules in one step.
Program::Target Program::skip_decided(Target target, const Test& known, bool answer) const {
    while (target >= 0) {
        const Step& step = steps_[target];
        const std::optional<bool> outcome = implied(step.test, known, answer);
        if (!outcome) break;
        target = *outcome ? step.yes : step.no;
    }
    return target;
}

int Program::match(const Layers& packet) const {
    const std::array layers{packet.link, packet.network, packet.transport};
    Target target = entry_;
    while (target >= 0) {
        const Step& step = steps_[target];
        const bool passed = passes(step.test, layers[static_cast<size_t>(step.test.layer)]);
        target = passed ? step.yes : step.no;
    }
    return to_verdict(target);
}

}  // namespace pawl::filter
