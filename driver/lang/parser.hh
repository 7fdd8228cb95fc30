#pragma once

#include "driver/lang/syntax.hh"

namespace pawl::driver {

// Parses normalised source, and loads the libraries and packages that it requires. Stops at the
// first mistake, with a PipelineError.
Program parse(const std::string& text, const std::string& file_name);

}  // namespace pawl::driver
