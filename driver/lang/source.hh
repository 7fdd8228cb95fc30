#pragma once

#include <string>

namespace pawl::driver {

// Reads a pipeline's file; "-" is standard input. An error names `landmark`.
std::string read_source(const std::string& path, const std::string& landmark);

// Drops a byte-order mark and turns every line ending into '\n'. Rejects what is not text.
std::string normalize_source(const std::string& text, const std::string& file_name);

}  // namespace pawl::driver
