#pragma once

#include "lib/filter/names.hh"
#include "lib/filter/primitive.hh"
#include "lib/filter/words.hh"

namespace pawl::filter {

// Reads `QUALIFIER... [& MASK] [RELATION] [VALUE]`. A test without qualifiers borrows them from
// `previous`, as in `src port 80 or 81`; `previous` then becomes this test. Throws SyntaxError.
Expression parse_primitive(Words& words, const Names& names, Primitive& previous);

}  // namespace pawl::filter
