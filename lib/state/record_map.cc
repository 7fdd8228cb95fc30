#include "lib/state/record_map.hh"

#include <algorithm>
#include <utility>

namespace pawl::state {
namespace {

constexpr size_t min_slots = 4;

size_t slots_for(size_t records) {
    return records + records / 4 + 1;
}

}  // namespace

uint8_t* RecordMap::find(const HashedKey& key) {
    if (size_ == 0) return nullptr;
    const uint8_t tag = tag_of(key.hash);
    for (size_t at = home_of(key.hash); *slot(at) != vacant; at = after(at)) {
        uint8_t* found = slot(at);
        if (*found == tag && std::memcmp(found + 1, key.bytes.data(), key_size_) == 0) {
            return found + 1 + key_size_;
        }
    }
    return nullptr;
}

uint8_t* RecordMap::insert(const HashedKey& key) {
    if (slots_for(size_ + 1) > slot_count_) rebuild(std::max(min_slots, slot_count_ * 3 / 2));
    ++size_;
    return place(key);
}

// Later records of the run move back into the hole, so that there are no tombstones.
void RecordMap::erase(const uint8_t* value) {
    const auto distance = [this](size_t from, size_t to) {
        return to >= from ? to - from : to + slot_count_ - from;
    };
    size_t hole = (value - 1 - slots_.data()) / stride_;
    for (size_t at = after(hole); *slot(at) != vacant; at = after(at)) {
        const size_t home = home_of(HashedKey({slot(at) + 1, key_size_}, seed_).hash);
        if (distance(home, at) < distance(hole, at)) continue;
        std::memcpy(slot(hole), slot(at), stride_);
        hole = at;
    }
    *slot(hole) = vacant;
    --size_;
}

void RecordMap::reserve(size_t records) {
    if (slots_for(records) > slot_count_) rebuild(std::max(min_slots, slots_for(records)));
}

uint8_t* RecordMap::place(const HashedKey& key) {
    size_t at = home_of(key.hash);
    while (*slot(at) != vacant) at = after(at);
    *slot(at) = tag_of(key.hash);
    std::memcpy(slot(at) + 1, key.bytes.data(), key_size_);
    return slot(at) + 1 + key_size_;
}

void RecordMap::rebuild(size_t slot_count) {
    const auto old = std::exchange(slots_, std::vector<uint8_t>(slot_count * stride_));
    slot_count_ = slot_count;
    for_each_in(old, [this](Bytes key, Bytes value) {
        std::copy(value.begin(), value.end(), place({key, seed_}));
    });
}

}  // namespace pawl::state
