#include "lib/base/metrics.hh"

#include <fmt/core.h>

namespace pawl {

std::string to_json(const Metrics& metrics) {
    std::string members;
    for (const auto& [name, value] : metrics) {
        members += fmt::format(R"({}"{}": {})", members.empty() ? "" : ", ", name, value);
    }
    return "{" + members + "}";
}

}  // namespace pawl
