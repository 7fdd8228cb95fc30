#include "lib/filter/ip_pattern.hh"

#include <utility>

#include "lib/filter/primitive_parser.hh"
#include "lib/filter/words.hh"

namespace pawl::filter {
namespace {

// Bounds the recursion of the parser, and of everything that walks its result.
constexpr int max_depth = 200;
constexpr int max_output = 65535;

// From the loosest binding to the tightest: `? :`, `or`, `and` (which may be left out), `not`.
class PatternParser {
  public:
    PatternParser(Words& words, const Names& names) : words_(words), names_(names) {}

    Expression parse() {
        const std::string& first = words_.peek();
        const bool wildcard = first.empty() || first == "-" || first == "any" || first == "all";
        if (wildcard && words_.peek(1).empty()) return Expression::constant(true);
        Expression result = choice(0);
        if (!words_.done()) words_.reject("the end of the pattern");
        return result;
    }

  private:
    Expression choice(int depth) {
        Expression condition = disjunction(depth);
        if (!words_.accept("?")) return condition;
        Expression then = choice(depth + 1);
        words_.expect(":");
        return Expression::choice(std::move(condition), std::move(then), choice(depth + 1));
    }

    Expression disjunction(int depth) {
        std::vector<Expression> operands;
        operands.push_back(conjunction(depth));
        while (words_.accept("or", "||")) operands.push_back(conjunction(depth));
        return Expression::any(std::move(operands));
    }

    Expression conjunction(int depth) {
        std::vector<Expression> operands;
        operands.push_back(factor(depth));
        while (words_.accept("and", "&&") || !ends_conjunction(words_.peek())) {
            operands.push_back(factor(depth));
        }
        return Expression::all(std::move(operands));
    }

    static bool ends_conjunction(std::string_view word) {
        return word.empty() || word == ")" || word == "or" || word == "||" || word == "?" ||
               word == ":";
    }

    Expression factor(int depth) {
        if (depth > max_depth) {
            throw SyntaxError("pattern is nested too deeply: the limit is " +
                              std::to_string(max_depth));
        }
        if (words_.accept("not", "!")) return Expression::negation(factor(depth + 1));
        if (words_.accept("true")) return Expression::constant(true);
        if (words_.accept("false")) return Expression::constant(false);
        if (names_.is_dual_stack()) {
            if (words_.accept("ip4")) return is_ip_version(4);
            if (words_.accept("ip6")) return is_ip_version(6);
        }
        if (!words_.accept("(")) return parse_primitive(words_, names_, previous_);
        Expression inner = choice(depth + 1);
        words_.expect(")");
        return inner;
    }

    Words& words_;
    const Names& names_;
    Primitive previous_;
};

int take_action(Words& words) {
    if (words.accept("allow")) return 0;
    if (words.accept("deny", "drop")) return drop;
    const int64_t output = parse_integer(words.peek()).value_or(-1);
    if (output < 0 || output > max_output) words.reject("'allow', 'deny' or an output number");
    words.take();
    return static_cast<int>(output);
}

}  // namespace

Expression parse_ip_pattern(std::string_view text, const Names& names) {
    Words words(text);
    return PatternParser(words, names).parse();
}

Rule parse_ip_rule(std::string_view text, const Names& names) {
    Words words(text);
    const int verdict = take_action(words);
    return {PatternParser(words, names).parse(), verdict};
}

}  // namespace pawl::filter
