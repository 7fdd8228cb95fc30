#include "lib/filter/expression.hh"

#include <utility>

namespace pawl::filter {
namespace {

void flip_short_answers(Expression& expression) {
    expression.test.when_short = !expression.test.when_short;
    for (Expression& operand : expression.operands) flip_short_answers(operand);
}

}  // namespace

Expression Expression::of(Test test) {
    test.value &= test.greater ? UINT32_MAX : test.mask;
    if (test.mask == 0) return constant(!test.greater);
    return {Kind::test, test, {}};
}

Expression Expression::all(std::vector<Expression> operands) {
    return {Kind::all, {}, std::move(operands)};
}

Expression Expression::any(std::vector<Expression> operands) {
    return {Kind::any, {}, std::move(operands)};
}

Expression Expression::choice(Expression condition, Expression then, Expression otherwise) {
    Expression result{Kind::choice, {}, {}};
    result.operands.push_back(std::move(condition));
    result.operands.push_back(std::move(then));
    result.operands.push_back(std::move(otherwise));
    return result;
}

Expression Expression::negation(Expression operand) {
    Expression result{Kind::negation, {}, {}};
    result.operands.push_back(std::move(operand));
    return result;
}

Expression Expression::opposite(Expression operand) {
    flip_short_answers(operand);
    return negation(std::move(operand));
}

}  // namespace pawl::filter
