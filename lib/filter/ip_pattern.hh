#pragma once

#include <string_view>

#include "lib/filter/expression.hh"
#include "lib/filter/names.hh"
#include "lib/filter/program.hh"

namespace pawl::filter {

// Parses a pattern of Click's IPClassifier, such as `tcp && (dst port www or 443) && !syn`.
// `-`, `any`, `all` and the empty pattern match every packet. Throws SyntaxError.
Expression parse_ip_pattern(std::string_view text, const Names& names = Names());

// Parses a rule of Click's IPFilter: `allow` (output 0), `deny`, `drop` or an output number, and
// then a pattern. Throws SyntaxError.
Rule parse_ip_rule(std::string_view text, const Names& names = Names());

}  // namespace pawl::filter
