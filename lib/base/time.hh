#pragma once

#include <chrono>

namespace pawl {

using namespace std::chrono_literals;

// The library reads no clock. Callers pass the time in, counted from any fixed origin.
struct CallersClock {};
using Duration = std::chrono::microseconds;
using Time = std::chrono::time_point<CallersClock, Duration>;

inline constexpr Time never = Time::max();

constexpr int64_t to_milliseconds(Duration duration) {
    return duration / 1ms;
}

}  // namespace pawl
