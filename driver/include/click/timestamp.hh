#pragma once

#include <click/string.hh>

#include <sys/time.h>

#include <compare>
#include <ctime>

// A moment or an interval, in nanoseconds.
class Timestamp {
  public:
    using seconds_type = int64_t;
    using value_type = int64_t;
    static constexpr int64_t nsec_per_sec = 1'000'000'000;
    static constexpr int64_t nsec_per_msec = 1'000'000;
    static constexpr int64_t nsec_per_usec = 1'000;

    constexpr Timestamp() = default;
    explicit constexpr Timestamp(int64_t seconds, uint32_t nanoseconds = 0)
        : nsec_(seconds * nsec_per_sec + nanoseconds) {}
    Timestamp(const struct timespec& t) : Timestamp(t.tv_sec, t.tv_nsec) {}
    Timestamp(const struct timeval& t) : Timestamp(t.tv_sec, t.tv_usec * nsec_per_usec) {}

    static Timestamp make_sec(int64_t n) { return Timestamp(n); }
    static Timestamp make_msec(int64_t n) { return make_nsec(n * nsec_per_msec); }
    static Timestamp make_usec(int64_t n) { return make_nsec(n * nsec_per_usec); }
    static Timestamp make_usec(int64_t s, uint32_t n) { return Timestamp(s) + make_usec(n); }
    static Timestamp make_nsec(int64_t s, uint32_t n) { return Timestamp(s, n); }
    static Timestamp make_nsec(int64_t n) {
        Timestamp t;
        t.nsec_ = n;
        return t;
    }

    static Timestamp now() { return read_clock(CLOCK_REALTIME); }
    static Timestamp now_steady() { return read_clock(CLOCK_MONOTONIC); }
    static Timestamp recent() { return now(); }
    static Timestamp recent_steady() { return now_steady(); }
    void assign_now() { *this = now(); }

    // Whole seconds, rounded down, and the fraction that is left in three units.
    int64_t sec() const { return nsec_ / nsec_per_sec - (nsec_ % nsec_per_sec < 0 ? 1 : 0); }
    uint32_t nsec() const { return nsec_ - sec() * nsec_per_sec; }
    uint32_t usec() const { return nsec() / nsec_per_usec; }
    uint32_t msec() const { return nsec() / nsec_per_msec; }

    // The whole value in each unit.
    int64_t nsecval() const { return nsec_; }
    int64_t usecval() const { return nsec_ / nsec_per_usec; }
    int64_t msecval() const { return nsec_ / nsec_per_msec; }
    double doubleval() const { return static_cast<double>(nsec_) / nsec_per_sec; }
    struct timespec timespec() const {
        return {sec(), nsec()};
    }
    struct timeval timeval() const {
        return {sec(), usec()};
    }

    String unparse() const;  // Seconds, with six decimals, or nine if it needs them.

    explicit operator bool() const { return nsec_ != 0; }
    auto operator<=>(const Timestamp&) const = default;  // NOLINT(modernize-use-nullptr)
    Timestamp operator+(Timestamp other) const { return make_nsec(nsec_ + other.nsec_); }
    Timestamp operator-(Timestamp other) const { return make_nsec(nsec_ - other.nsec_); }
    Timestamp& operator+=(Timestamp other) { return *this = *this + other; }
    Timestamp& operator-=(Timestamp other) { return *this = *this - other; }

  private:
    static Timestamp read_clock(clockid_t clock) {
        struct timespec t {};
        clock_gettime(clock, &t);
        return t;
    }

    int64_t nsec_ = 0;
};
