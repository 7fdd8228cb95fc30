#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lib/filter/rule_index.hh"

namespace pawl::filter {

// The verdict of a `deny` rule, and for a packet that matches no rule.
inline constexpr int drop = -1;

struct Rule {
    Expression pattern;
    int verdict = drop;  // Or an output number.
};

// An ordered list of rules, compiled to a graph of tests without cycles. A long list has a graph
// for each rule, and an index that says which to try. It never changes, so threads may share it,
// and it reads nothing outside the spans that it is given.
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

    struct IndexedRule {
        Target entry;  // Its graph's verdict is `drop` only if the rule does not match.
        int verdict;
    };

    int run(Target entry, const Layers& packet) const;
    Target compile(const Expression& expression, Target yes, Target no);
    Target skip_decided(Target target, const Test& known, bool answer) const;

    std::vector<Step> steps_;
    Target entry_ = to_target(drop);
    std::vector<IndexedRule> indexed_;  // Empty for a short list.
    RuleIndex index_;
};

}  // namespace pawl::filter
