#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pawl {

// One counter as operators see it.
struct Metric {
    std::string_view name;
    uint64_t value;
};
using Metrics = std::vector<Metric>;

std::string to_json(const Metrics& metrics);

// A struct of counters names them in each(visit).
Metrics values_of(auto counters) {
    Metrics values;
    counters.each([&](std::string_view name, uint64_t value) { values.push_back({name, value}); });
    return values;
}

void report(Metrics& metrics, const auto& counters) {
    const Metrics more = values_of(counters);
    metrics.insert(metrics.end(), more.begin(), more.end());
}

template <class Counters>
void add_counters(Counters& sum, const Counters& more) {
    const Metrics values = values_of(more);
    auto next = values.begin();
    sum.each([&](std::string_view, uint64_t& value) { value += next++->value; });
}

}  // namespace pawl
