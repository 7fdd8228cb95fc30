#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "lib/base/time.hh"

namespace pawl::middlebox {

// How fast a total grows, as a moving average over samples of it.
class RateMeter {
  public:
    void sample(uint64_t total, Time now) {
        if (!is_current(now) || total < total_) {
            per_second_ = 0;  // The total may have been recovered or reset, which is no traffic.
        } else if (now > *sampled_) {
            const double seconds = std::chrono::duration<double>(now - *sampled_).count();
            const double weight = std::min(1.0, seconds / memory_seconds);
            per_second_ += weight * (static_cast<double>(total - total_) / seconds - per_second_);
        }
        total_ = total;
        sampled_ = now;
    }
    double per_second(Time now) const { return is_current(now) ? per_second_ : 0; }

  private:
    static constexpr double memory_seconds = 0.25;
    static constexpr Duration max_gap = 2s;

    bool is_current(Time now) const { return sampled_ && now - *sampled_ <= max_gap; }

    std::optional<Time> sampled_;
    uint64_t total_ = 0;
    double per_second_ = 0;
};

}  // namespace pawl::middlebox
