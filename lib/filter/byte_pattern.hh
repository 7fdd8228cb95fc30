#pragma once

#include <string_view>

#include "lib/filter/expression.hh"

namespace pawl::filter {

// Parses a pattern of Click's Classifier, such as `12/0800 !23/06 20/00??%1fff`, or `-` for any
// packet. Offsets count from the start of the link layer. Throws SyntaxError.
Expression parse_byte_pattern(std::string_view text);

}  // namespace pawl::filter
