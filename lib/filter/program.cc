#include "lib/filter/program.hh"

#include <optional>

namespace pawl::filter {
namespace {

// Up to this many rules, trying them in turn is as quick as an index.
constexpr size_t short_list = 16;

bool passes(const Test& test, const Layers& packet) {
    const std::optional<uint32_t> word = packet.read(test.layer, test.offset, test.mask);
    if (!word) return test.when_short;
    return test.greater ? *word > test.value : *word == test.value;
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

Program::Program(std::span<const Rule> rules) {
    if (rules.size() > short_list) {
        for (const Rule& rule : rules) {
            indexed_.push_back(
                {compile(rule.pattern, to_target(0), to_target(drop)), rule.verdict});
            index_.add(rule.pattern);
        }
        return;
    }
    // Compiling back to front means that every jump's target exists already.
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
    if (indexed_.empty()) return run(entry_, packet);
    const uint32_t first = index_.first(
        packet, [&](uint32_t rule) { return run(indexed_[rule].entry, packet) != drop; });
    return first == RuleIndex::none ? drop : indexed_[first].verdict;
}

int Program::run(Target entry, const Layers& packet) const {
    Target target = entry;
    while (target >= 0) {
        const Step& step = steps_[target];
        target = passes(step.test, packet) ? step.yes : step.no;
    }
    return to_verdict(target);
}

}  // namespace pawl::filter
