#pragma once
// Bounds on a pipeline, so that a mistake ends in a message and not in a hang or a full memory.

#include <cstddef>

namespace pawl::driver::limits {

constexpr size_t file_bytes = 16 << 20;
constexpr size_t nesting = 100;  // Of compound elements, groups and libraries.
constexpr size_t ports = 4096;   // On one side of an element.
// These count what is written and what it expands to.
constexpr size_t elements = 100'000;
constexpr size_t connections = 1'000'000;
constexpr size_t expanded_bytes = 64 << 20;  // Of all names and configuration strings.
constexpr int variable_depth = 10;           // Of variables within variables, as in Click.

}  // namespace pawl::driver::limits
