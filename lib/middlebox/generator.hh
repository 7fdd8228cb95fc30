#pragma once

#include <string>

#include "lib/middlebox/totals.hh"

namespace pawl::middlebox {

// Writes a given amount of state for each packet. A variable is a count of its writes, followed by
// pieces that repeat the count's low byte, so that every piece changes every time.
class Generator {
  public:
    static constexpr size_t min_size = sizeof(uint64_t);
    static constexpr size_t max_size = 64 << 10;

    Generator() = default;
    Generator(const std::string& name, size_t state_size, Sharing sharing);

    void write(state::Transaction& transaction) const;
    uint64_t count(state::Store& store) const;

  private:
    static constexpr size_t piece_size = state::TableId::max_value_size;

    // The piece that starts with the count, the whole pieces after it, and the bytes left over.
    state::RawTable first_;
    state::RawTable whole_;
    state::RawTable last_;
    size_t whole_pieces_ = 0;
    Sharing sharing_;
};

}  // namespace pawl::middlebox
