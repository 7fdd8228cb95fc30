#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace pawl::sim {

inline uint64_t from_environment(const char* name, uint64_t otherwise) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoull(text) : otherwise;
}

}  // namespace pawl::sim
