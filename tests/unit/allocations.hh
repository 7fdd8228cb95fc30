#pragma once

#include <cstdint>

namespace pawl {

// How many times the calling thread has taken memory from the heap.
uint64_t allocations();

}  // namespace pawl
