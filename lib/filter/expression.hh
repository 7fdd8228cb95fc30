#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

namespace pawl::filter {

// What the pattern parsers throw. The message names the offending word.
class SyntaxError : public std::runtime_error {
  public:
    using std::runtime_error::runtime_error;
};

enum class Layer : uint8_t { link, network, transport };

// One comparison on the big-endian 32-bit word at any byte offset of a layer.
struct Test {
    Layer layer = Layer::link;
    uint32_t offset = 0;
    uint32_t mask = 0;
    uint32_t value = 0;
    bool greater = false;     // Asks for (word & mask) > value, and not for equality.
    bool when_short = false;  // The answer if the packet ends before the last masked byte.

    bool operator==(const Test&) const = default;
};

// A boolean formula over tests.
struct Expression {
    enum class Kind : uint8_t { test, negation, all, any, choice };

    static Expression constant(bool value) { return value ? all({}) : any({}); }
    static Expression of(Test test);
    static Expression all(std::vector<Expression> operands);
    static Expression any(std::vector<Expression> operands);
    static Expression choice(Expression condition, Expression then, Expression otherwise);
    // `not port 80`: true of a packet too short to have a port.
    static Expression negation(Expression operand);
    // `port != 80`: false of a packet too short to have a port.
    static Expression opposite(Expression operand);

    Kind kind = Kind::all;
    Test test;
    std::vector<Expression> operands;
};

}  // namespace pawl::filter
