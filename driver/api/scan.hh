#pragma once
// The lexical rules that the language and configuration strings share. Each skip_ function
// returns the position after the construct that starts at `at`, or `at` if none does. A construct
// that is never closed runs to the end of the text.

#include <cctype>
#include <string_view>

namespace pawl::driver {

inline bool is_space(char c) {
    return std::isspace(static_cast<unsigned char>(c)) != 0;
}

inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

inline bool is_word_char(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

size_t skip_word(std::string_view text, size_t at);
size_t skip_space(std::string_view text, size_t at);
size_t skip_comment(std::string_view text, size_t at);
size_t skip_quoted(std::string_view text, size_t at);  // '...', "..." or \<...>

// The position of the parenthesis that closes the one before `at`, or npos.
size_t find_closing_parenthesis(std::string_view text, size_t at);

}  // namespace pawl::driver
