#include "lib/tcp/congestion.hh"

#include <algorithm>

namespace pawl::tcp {
namespace {

constexpr uint64_t max_window = 1 << 30;
constexpr int64_t cubic_ms_per_segment = 2'500'000'000;  // 1 / C, for C = 0.4 segments/s^3.
constexpr int64_t max_distance_ms = 50'000;              // Keeps the cube within 63 bits.

uint32_t cube_root(uint64_t value) {
    uint64_t root = 0;
    for (uint64_t bit = 1 << 20; bit != 0; bit >>= 1) {
        const uint64_t guess = root | bit;
        if (guess * guess * guess <= value) root = guess;
    }
    return static_cast<uint32_t>(root);
}

uint32_t capped(uint64_t window) {
    return static_cast<uint32_t>(std::min(window, max_window));
}

}  // namespace

void Congestion::start(CongestionControl algorithm, uint32_t mss) {
    algorithm_ = algorithm;
    mss_ = mss;
    window_ = initial_window();
}

void Congestion::set_mss(uint32_t mss) {
    mss_ = mss;
    window_ = std::max(window_, mss);  // Or no segment would ever fit.
}

uint32_t Congestion::initial_window() const {
    return std::min(10 * mss_, std::max(2 * mss_, 14600U));  // RFC 6928 2
}

// amount / window, with the remainder carried to the next call.
uint64_t Congestion::per_window(uint64_t amount, uint32_t& credit) const {
    amount += credit;
    credit = static_cast<uint32_t>(amount % window_);
    return amount / window_;
}

void Congestion::sample(Duration rtt, Seq upto, Seq next) {
    if (threshold_ != no_threshold) return;
    hystart_.sample(rtt, upto, next);
    if (hystart_.finished()) threshold_ = window_;
}

void Congestion::grow(uint32_t acknowledged, Time now, Duration rtt) {
    if (threshold_ == no_threshold) acknowledged = hystart_.growth(acknowledged);
    if (in_slow_start()) {
        const uint32_t step = std::min(acknowledged, threshold_ - window_);
        window_ = capped(uint64_t{window_} + step);
        acknowledged -= step;
        if (acknowledged == 0) return;
    }
    acknowledged = std::min(acknowledged, window_);
    if (algorithm_ == CongestionControl::cubic) return grow_cubic(acknowledged, now, rtt);
    window_ = capped(window_ + per_window(uint64_t{acknowledged} * mss_, credit_));
}

void Congestion::grow_cubic(uint32_t acknowledged, Time now, Duration rtt) {
    if (epoch_ == never) {
        epoch_ = now;
        peak_ = std::max(peak_, window_);
        peak_after_ms_ = cube_root(uint64_t{peak_ - window_} * cubic_ms_per_segment / mss_);
        reno_window_ = window_;
    }
    // RFC 9438 4.2: aim for the curve's value one round trip from now.
    const int64_t distance = std::clamp(to_milliseconds(now - epoch_ + rtt) - peak_after_ms_,
                                        -max_distance_ms, max_distance_ms);
    const int64_t curve = peak_ + distance * distance * distance * mss_ / cubic_ms_per_segment;
    const auto target = std::clamp<int64_t>(curve, window_, int64_t{window_} * 3 / 2);

    // RFC 9438 4.3: never slower than Reno. Below the peak, alpha is 3(1 - 0.7)/(1 + 0.7).
    const uint64_t reno_step = reno_window_ < peak_ ? mss_ * 9 / 17 : mss_;
    reno_window_ = capped(reno_window_ + per_window(reno_step * acknowledged, reno_credit_));

    const uint64_t step =
        per_window(static_cast<uint64_t>(target - window_) * acknowledged, credit_);
    window_ = std::max(capped(window_ + step), reno_window_);
}

void Congestion::on_loss(uint32_t flight) {
    const uint64_t used = std::min(flight, window_);
    if (algorithm_ == CongestionControl::cubic) {
        // RFC 9438 4.7: a flow that peaks lower than before leaves room for a newcomer.
        peak_ = capped(used < peak_ ? used * 17 / 20 : used);
        threshold_ = capped(used * 7 / 10);
    } else {
        threshold_ = capped(used / 2);
    }
    window_ = threshold_ = std::max(threshold_, 2 * mss_);
    epoch_ = never;
}

void Congestion::on_timeout(uint32_t flight, bool first) {
    if (first) on_loss(flight);
    window_ = mss_;
    peak_ = 0;  // RFC 9438 4.8
    epoch_ = never;
}

void Congestion::restart() {
    threshold_ = std::max(threshold_, window_ / 4 * 3);  // RFC 2861 3.2
    window_ = std::min(window_, initial_window());
    epoch_ = never;
    hystart_ = {};
}

}  // namespace pawl::tcp
