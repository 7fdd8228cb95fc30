#pragma once

#include <algorithm>

#include "lib/base/time.hh"
#include "lib/net/sequence.hh"

namespace pawl::tcp {

// HyStart++ (RFC 9406): ends the first slow start when the round trip grows, which is before the
// queue behind that growth overflows.
class HyStart {
  public:
    // Takes the round trip of an ACK up to `upto`, with data sent up to `next`.
    void sample(Duration rtt, Seq upto, Seq next) {
        if (samples_ == 0 || upto > round_end_) start_round(next);
        least_ = std::min(least_, rtt);
        if (samples_ < samples_needed) ++samples_;
        if (samples_ < samples_needed || previous_least_ == unknown) return;

        if (cautious()) {
            if (least_ < baseline_) cautious_rounds_ = 0;  // It was only jitter.
        } else if (least_ >=
                   previous_least_ + std::clamp(previous_least_ / 8, min_rise, max_rise)) {
            baseline_ = least_;
            cautious_rounds_ = 1;
        }
    }

    // How much of slow start's usual growth to take.
    uint32_t growth(uint32_t acknowledged) const {
        return cautious() ? acknowledged / cautious_divisor : acknowledged;
    }
    bool finished() const { return cautious_rounds_ > max_cautious_rounds; }

    void fields(auto& archive) {
        archive(least_, previous_least_, baseline_, round_end_, samples_, cautious_rounds_);
    }

  private:
    // RFC 9406 4.3
    static constexpr Duration min_rise = 4ms;
    static constexpr Duration max_rise = 16ms;
    static constexpr uint8_t samples_needed = 8;
    static constexpr uint8_t cautious_divisor = 4;
    static constexpr uint8_t max_cautious_rounds = 5;
    static constexpr Duration unknown = Duration::max();

    bool cautious() const { return cautious_rounds_ != 0; }  // Conservative Slow Start.

    void start_round(Seq end) {
        previous_least_ = least_;
        least_ = unknown;
        round_end_ = end;
        samples_ = 0;
        if (cautious()) ++cautious_rounds_;
    }

    Duration least_ = unknown;
    Duration previous_least_ = unknown;
    Duration baseline_{};
    Seq round_end_;
    uint8_t samples_ = 0;
    uint8_t cautious_rounds_ = 0;
};

}  // namespace pawl::tcp
