#pragma once

#include <array>

#include "lib/base/bytes.hh"
#include "lib/ftc/shape.hh"

namespace pawl::ftc {

// A head numbers its logs from 1 in each epoch, in an order in which they could have run alone.
using Stamp = uint64_t;
inline constexpr Stamp max_stamp = INT64_MAX;

// A stamp for each replication group: so much of each middlebox's history. This is the form of what
// a packet needs, of what a log depends on, and of the commit vector.
class Stamps {
  public:
    Stamp& operator[](size_t group) { return stamps_[group]; }
    Stamp operator[](size_t group) const { return stamps_[group]; }

    void raise_to(const Stamps& other) {
#pragma GCC unroll 8
        for (size_t i = 0; i < max_middleboxes; ++i) stamps_[i] = std::max(stamps_[i], other[i]);
    }
    // By the signs of the differences, which any processor can find for several at once.
    bool within(const Stamps& limit) const {
        Stamp signs = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < max_middleboxes; ++i) signs |= limit[i] - stamps_[i];
        return signs <= max_stamp;
    }
    bool operator==(const Stamps&) const = default;

    // On the wire there are only as many as the chain has middleboxes.
    static constexpr size_t wire_size(size_t groups) {
        return groups * sizeof(Stamp);
    }
    static Stamps parse(Bytes bytes, size_t groups) {
        Stamps result;
        result.read(bytes, groups);
        return result;
    }
    void read(Bytes bytes, size_t groups) {
#pragma GCC unroll 8
        for (size_t i = 0; i < max_middleboxes; ++i) {
            if (i == groups) break;
            stamps_[i] = load<Stamp>(bytes, wire_size(i)) & max_stamp;
        }
    }
    void write(MutableBytes out, size_t groups) const {
#pragma GCC unroll 8
        for (size_t i = 0; i < max_middleboxes; ++i) {
            if (i == groups) break;
            store<Stamp>(out, wire_size(i), stamps_[i]);
        }
    }

  private:
    std::array<Stamp, max_middleboxes> stamps_{};
};

}  // namespace pawl::ftc
