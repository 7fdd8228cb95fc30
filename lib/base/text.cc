#include "lib/base/text.hh"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace pawl {
namespace {

constexpr std::string_view byte_order_mark = "\ufeff";

// What comes with text that was copied from a web page or a word processor.
constexpr std::pair<std::string_view, std::string_view> lookalikes[] = {
    {byte_order_mark, "a byte-order mark (U+FEFF)"},
    {"\u00a0", "a no-break space (U+00A0)"},
    {"\u202f", "a narrow no-break space (U+202F)"},
    {"\u200b", "a zero-width space (U+200B)"},
    {"\u2013", "an en dash (U+2013)"},
    {"\u2014", "an em dash (U+2014)"},
    {"\u2018", "a curly quote (U+2018)"},
    {"\u2019", "a curly quote (U+2019)"},
    {"\u201c", "a curly quote (U+201C)"},
    {"\u201d", "a curly quote (U+201D)"},
};

}  // namespace

std::string plain_text(std::string_view saved) {
    std::string plain;
    plain.reserve(saved.size());
    for (size_t number = 1; !saved.empty(); ++number) {
        while (saved.starts_with(byte_order_mark)) saved.remove_prefix(byte_order_mark.size());
        const std::string_view line = saved.substr(0, saved.find_first_of("\r\n"));
        if (line.find('\0') != std::string_view::npos) {
            throw std::invalid_argument(fmt::format(
                "line {} has a NUL byte, so the file is UTF-16 or binary: save it as UTF-8",
                number));
        }
        plain += line;
        saved.remove_prefix(line.size());
        if (saved.empty()) break;
        plain += '\n';
        saved.remove_prefix(saved.starts_with("\r\n") ? 2 : 1);
    }
    return plain;
}

std::string note_on_lookalike(std::string_view text) {
    for (const auto& [character, name] : lookalikes) {
        if (text.find(character) == std::string_view::npos) continue;
        return fmt::format("note: the text has {}; retype that part in ASCII", name);
    }
    return {};
}

}  // namespace pawl
