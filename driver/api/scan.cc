#include "driver/api/scan.hh"

#include <algorithm>

namespace pawl::driver {
namespace {

bool has(std::string_view text, size_t at, std::string_view opening) {
    return at < text.size() && text.substr(at).starts_with(opening);
}

size_t past(std::string_view text, size_t from, std::string_view closing) {
    const size_t found = text.find(closing, from);
    return found == std::string_view::npos ? text.size() : found + closing.size();
}

size_t skip_hex(std::string_view text, size_t at) {
    if (!has(text, at, "\\<")) return at;
    while (at < text.size() && text[at] != '>') at = std::max(at + 1, skip_comment(text, at));
    return std::min(at + 1, text.size());
}

}  // namespace

size_t skip_word(std::string_view text, size_t at) {
    while (at < text.size() && is_word_char(text[at])) ++at;
    return at;
}

size_t skip_space(std::string_view text, size_t at) {
    while (at < text.size() && is_space(text[at])) ++at;
    return at;
}

size_t skip_comment(std::string_view text, size_t at) {
    if (has(text, at, "//")) return past(text, at, "\n");
    return has(text, at, "/*") ? past(text, at + 2, "*/") : at;
}

size_t skip_quoted(std::string_view text, size_t at) {
    if (has(text, at, "'")) return past(text, at + 1, "'");
    if (!has(text, at, "\"")) return skip_hex(text, at);
    for (++at; at < text.size() && text[at] != '"';) {
        at = text[at] == '\\' ? std::max(at + 2, skip_hex(text, at)) : at + 1;
    }
    return std::min(at + 1, text.size());
}

size_t find_closing_parenthesis(std::string_view text, size_t at) {
    for (int depth = 1; at < text.size();) {
        if (text[at] == '(') ++depth;
        if (text[at] == ')' && --depth == 0) return at;
        at = std::max({at + 1, skip_comment(text, at), skip_quoted(text, at)});
    }
    return std::string_view::npos;
}

}  // namespace pawl::driver
