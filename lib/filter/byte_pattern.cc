#include "lib/filter/byte_pattern.hh"

#include <algorithm>
#include <charconv>
#include <string>
#include <utility>

namespace pawl::filter {
namespace {

constexpr std::string_view spaces = " \t\n\v\f\r";
constexpr std::string_view nibbles = "0123456789abcdefABCDEF?";
constexpr size_t nibbles_per_word = 8;

std::string_view take_run(std::string_view& text, std::string_view alphabet) {
    const std::string_view run = text.substr(0, text.find_first_not_of(alphabet));
    text.remove_prefix(run.size());
    return run;
}

bool take(std::string_view& text, char wanted) {
    if (!text.starts_with(wanted)) return false;
    text.remove_prefix(1);
    return true;
}

// A wildcard reads as zero.
uint32_t nibble_value(char digit) {
    uint32_t value = 0;
    std::from_chars(&digit, &digit + 1, value, 16);
    return value;
}

Expression compare_bytes(uint32_t offset, std::string_view value, std::string_view mask) {
    std::vector<Expression> words;
    for (size_t start = 0; start < value.size(); start += nibbles_per_word) {
        Test test{.offset = offset + static_cast<uint32_t>(start / 2)};
        for (size_t i = start; i < std::min(value.size(), start + nibbles_per_word); ++i) {
            if (value[i] == '?') continue;
            const size_t shift = 28 - 4 * (i - start);
            test.value |= nibble_value(value[i]) << shift;
            test.mask |= (mask.empty() ? 0xf : nibble_value(mask[i])) << shift;
        }
        words.push_back(Expression::of(test));
    }
    return Expression::all(std::move(words));
}

Expression take_clause(std::string_view& text) {
    const std::string where = " in '" + std::string(text.substr(0, text.find(' ', 2))) + "'";
    const bool negated = take(text, '!');
    take_run(text, spaces);

    const std::string_view digits = take_run(text, "0123456789");
    if (digits.empty() || !take(text, '/')) throw SyntaxError("expected OFFSET/VALUE" + where);
    uint16_t offset = 0;
    if (std::from_chars(digits.begin(), digits.end(), offset).ec != std::errc()) {
        throw SyntaxError("offset is above 65535" + where);
    }

    const std::string_view value = take_run(text, nibbles);
    if (value.empty() || value.size() % 2 != 0) {
        throw SyntaxError("value needs two hex digits for each byte" + where);
    }
    std::string_view mask;
    if (take(text, '%')) {
        mask = take_run(text, nibbles);
        if (mask.size() != value.size())
            throw SyntaxError("mask and value differ in length" + where);
    }
    Expression clause = compare_bytes(offset, value, mask);
    return negated ? Expression::negation(std::move(clause)) : clause;
}

}  // namespace

Expression parse_byte_pattern(std::string_view text) {
    std::vector<Expression> clauses;
    if (text == "-") return Expression::constant(true);
    for (take_run(text, spaces); !text.empty(); take_run(text, spaces)) {
        clauses.push_back(take_clause(text));
    }
    return Expression::all(std::move(clauses));
}

}  // namespace pawl::filter
