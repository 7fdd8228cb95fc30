#pragma once

#include <vector>

#include "lib/base/slice.hh"

// A log is a stream of records, delivered in order over datagrams that may be lost.

namespace pawl::channel {

struct Record {
    Slice control;              // Always encrypted.
    std::vector<Slice> bulk{};  // Bytes that crossed the data network as they are.
};

inline constexpr size_t max_record_part = 1 << 20;
inline constexpr size_t max_record_parts = 4096;

// Datagrams that may be unacknowledged. This is what makes a slow replica slow its primary.
inline constexpr uint64_t window_datagrams = 2048;
inline constexpr size_t window_bytes = 2 << 20;

// An ack's envelope holds the first sequence number that is missing. Its body lists gaps.
struct Gap {
    uint64_t first = 0;
    uint64_t end = 0;

    void fields(auto& archive) { archive(first, end); }
};
inline constexpr size_t max_gaps = 24;  // An ack then fits the smallest MTU.

}  // namespace pawl::channel
