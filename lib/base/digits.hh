#pragma once

#include <charconv>
#include <concepts>
#include <optional>
#include <string_view>

namespace pawl {

// Nothing unless the whole text is digits of this base, and their number fits in a T.
template <std::unsigned_integral T>
std::optional<T> parse_digits(std::string_view text, int base = 10) {
    T number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
    if (error != std::errc() || end != text.end()) return std::nullopt;
    return number;
}

}  // namespace pawl
