#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lib/filter/expression.hh"

namespace pawl::filter {

// A packet, seen from the start of each header to its end. A missing header is an empty span.
struct Layers {
    std::span<const uint8_t> link = {};
    std::span<const uint8_t> network = {};
    std::span<const uint8_t> transport = {};
};

// The verdict of a `deny` rule, and for a packet that matches no rule.
inline constexpr int drop = -1;

struct Rule {
    Expression pattern;
    int verdict = drop;  // Or an output number.
};

// An ordered list of rules, compiled to a graph of tests without cycles. It never changes, so
// threads may share it, and it reads nothing outside the spans that it is given.
class Program {
  public:
    Program() = default;
    explicit Program(std::span<const Rule> rules);

    // The verdict of the first rule that matches.
    int match(const Layers& packet) const;

  private:
    // The index of a step or, if negative, a verdict.
    using Target = int;
    static constexpr Target to_target(int verdict) { return -2 - verdict; }
    static constexpr int to_verdict(Target target) { return -2 - target; }

    struct Step {
        Test test;
        Target yes;
        Target no;
    };

    Target compile(const Expression& expression, Target yes, Target no);
    Target skip_decided(Target target, const Test& known, bool answer) const;

    std::vector<Step> steps_;
    Target entry_ = to_target(drop);
};

}  // namespace pawl::filter
