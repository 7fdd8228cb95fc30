#pragma once

#include <array>
#include <random>

#include "lib/base/time.hh"

namespace pawl::sim {

// The standard fixes this engine's output but not its distributions', so those are left unused:
// a seed must replay on any machine. For the same reason no two arguments of one call may draw,
// since compilers evaluate them in different orders.
class Random {
  public:
    explicit Random(uint64_t seed) : engine_(seed) {}

    uint64_t next() { return engine_(); }
    uint64_t between(uint64_t least, uint64_t most) { return least + next() % (most - least + 1); }
    Duration between(Duration least, Duration most) {
        return Duration(between(least.count(), most.count()));
    }
    bool percent(unsigned chance) { return chance != 0 && next() % 100 < chance; }

    template <class T>
    T pick(std::initializer_list<T> choices) {
        return choices.begin()[next() % choices.size()];
    }
    template <size_t N>
    std::array<uint8_t, N> bytes() {
        std::array<uint8_t, N> result{};
        for (uint8_t& byte : result) byte = static_cast<uint8_t>(next());
        return result;
    }

  private:
    std::mt19937_64 engine_;
};

}  // namespace pawl::sim
