#pragma once

#include <string>
#include <string_view>

// Text as people's editors save it. docs/formats.md has the rules.

namespace pawl {

// Ends every line with '\n' alone, and drops byte-order marks from the starts of lines, where
// joining files leaves them. Throws std::invalid_argument if `saved` is not text.
std::string plain_text(std::string_view saved);

// A note to follow an error about `text`, if a character in it is invisible or passes for one of
// ASCII's. Otherwise it is empty.
std::string note_on_lookalike(std::string_view text);

}  // namespace pawl
