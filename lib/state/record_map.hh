#pragma once

#include <vector>

#include "lib/base/hash.hh"
#include "lib/state/table.hh"

namespace pawl::state {

// A key with its hash. The seed keeps a peer from aiming its flows at one place.
struct HashedKey {
    HashedKey(Bytes key, uint64_t seed) : bytes(key), hash(fast_hash(key, seed)) {}

    Bytes bytes;
    uint64_t hash;
};

// Records of one size, side by side in one array, each behind a byte of its key's hash.
// The array is between 53% and 80% full as it grows, and a look-up costs one cache miss.
class RecordMap {
  public:
    RecordMap(TableId table, uint64_t seed)
        : seed_(seed), key_size_(table.key_size()), stride_(1 + key_size_ + table.value_size()) {}

    size_t size() const { return size_; }
    size_t memory() const { return slots_.capacity(); }

    // Both return the record's value, which moves at the next insert() or erase().
    uint8_t* find(const HashedKey& key);
    uint8_t* insert(const HashedKey& key);  // The key must be absent.
    void erase(const uint8_t* value);
    void reserve(size_t records);

    // Calls visit(key, value).
    void for_each(auto visit) const { for_each_in(slots_, visit); }

  private:
    static constexpr uint8_t vacant = 0;

    void for_each_in(Bytes slots, auto visit) const {
        for_each_piece(slots, stride_, [&](Bytes one) {
            if (one[0] != vacant) visit(one.subspan(1, key_size_), one.subspan(1 + key_size_));
        });
    }
    static uint8_t tag_of(uint64_t hash) { return static_cast<uint8_t>(hash >> 32) | 1; }
    size_t home_of(uint64_t hash) const { return (hash & UINT32_MAX) * slot_count_ >> 32; }
    size_t after(size_t index) const { return index + 1 == slot_count_ ? 0 : index + 1; }
    uint8_t* slot(size_t index) { return &slots_[index * stride_]; }
    uint8_t* place(const HashedKey& key);
    void rebuild(size_t slot_count);

    uint64_t seed_;
    size_t key_size_;
    size_t stride_;
    size_t slot_count_ = 0;
    size_t size_ = 0;
    std::vector<uint8_t> slots_;
};

}  // namespace pawl::state
