#pragma once

#include <compare>
#include <cstdint>

namespace pawl {

// A 32-bit number that wraps, ordered as in RFC 9293 3.4: a sequence number or a timestamp.
class Seq {
  public:
    constexpr Seq() = default;
    constexpr explicit Seq(uint32_t value) : value_(value) {}

    constexpr uint32_t value() const { return value_; }

    constexpr Seq operator+(uint64_t count) const {
        return Seq(static_cast<uint32_t>(value_ + count));
    }
    constexpr Seq operator-(uint64_t count) const {
        return Seq(static_cast<uint32_t>(value_ - count));
    }
    constexpr Seq& operator+=(uint64_t count) { return *this = *this + count; }
    // The distance forward from `earlier`.
    constexpr uint32_t operator-(Seq earlier) const { return value_ - earlier.value_; }

    // first <= *this <= last. Unlike two comparisons, this holds for any number a peer may send.
    constexpr bool within(Seq first, Seq last) const { return *this - first <= last - first; }

    constexpr bool operator==(const Seq&) const = default;
    constexpr std::strong_ordering operator<=>(const Seq& other) const {
        return static_cast<int32_t>(value_ - other.value_) <=> 0;
    }

    void fields(auto& archive) { archive(value_); }

  private:
    uint32_t value_ = 0;
};

// The position in a stream nearest to `known` that has this number, where position zero has
// `first`.
constexpr int64_t position_of(Seq number, Seq first, uint64_t known) {
    return static_cast<int64_t>(known + static_cast<int32_t>(number - (first + known)));
}

// From `start` up to but not including `end`.
struct SeqRange {
    Seq start;
    Seq end;

    uint32_t size() const { return end - start; }
    bool operator==(const SeqRange&) const = default;
    void fields(auto& archive) { archive(start, end); }
};

}  // namespace pawl
