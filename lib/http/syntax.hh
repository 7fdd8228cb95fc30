#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The small parts of HTTP's grammar (RFC 9110 5). None depends on the locale.

namespace pawl::http {

inline constexpr std::string_view crlf = "\r\n";

constexpr char lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}
constexpr bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}
constexpr bool is_alphanumeric(char letter) {
    return is_digit(letter) || (lower(letter) >= 'a' && lower(letter) <= 'z');
}
// Tabs count as text.
constexpr bool is_control(char letter) {
    return (static_cast<uint8_t>(letter) < ' ' && letter != '\t') || letter == 0x7f;
}

inline bool equal_ignoring_case(std::string_view one, std::string_view other) {
    return std::ranges::equal(one, other, [](char a, char b) { return lower(a) == lower(b); });
}

bool is_token(std::string_view text);
// Free of control characters, and so of line ends.
bool is_text(std::string_view text);
// A request target's characters: text without blanks.
bool is_word(std::string_view text);
// Without the spaces and tabs around it.
std::string_view trim(std::string_view text);
// Takes what is before the first `separator`, or all, out of `text`, and drops the separator.
std::string_view take_until(std::string_view& text, char separator);
// Digits alone, up to 2^63 - 1.
std::optional<uint64_t> parse_number(std::string_view digits, int base);
// RFC 3986 2.1. A % that starts no escape stays as it is.
std::string percent_decoded(std::string_view text);

// Visits the items of a comma-separated list, and passes over empty ones.
void for_each_item(std::string_view list, auto visit) {
    while (!list.empty()) {
        if (const auto item = trim(take_until(list, ',')); !item.empty()) visit(item);
    }
}

struct Field {
    // The names that decide framing or concern one connection only.
    enum class Kind : uint8_t {
        other,
        host,
        content_length,
        transfer_encoding,
        connection,
        upgrade,
        hop_by_hop,
    };

    // From a line without its ending. A folded line, or a blank before the colon, is no field.
    static std::optional<Field> parse(std::string_view line);

    std::string_view name;
    std::string_view value;
    Kind kind = Kind::other;
};

}  // namespace pawl::http
