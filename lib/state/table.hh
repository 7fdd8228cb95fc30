#pragma once

#include <cstring>
#include <string_view>
#include <type_traits>

#include "lib/base/bytes.hh"

namespace pawl::state {

// A hash of a table's name, and the sizes of its keys and values. It is all that a replica needs
// to hold a table of which it knows nothing else.
struct TableId {
    static constexpr size_t max_key_size = 64;
    static constexpr size_t max_value_size = 1024;  // So that any one write fits in a frame.

    uint64_t bits = 0;

    size_t key_size() const { return bits >> 16 & 0xff; }
    size_t value_size() const { return bits & 0xffff; }
    bool is_valid() const {
        return key_size() > 0 && key_size() <= max_key_size && value_size() <= max_value_size;
    }
    bool operator==(const TableId&) const = default;
};

// Describes a table whose sizes are known only at run time. The records are in a Store, so two
// descriptions with the same name and sizes mean the same table.
class RawTable {
  public:
    RawTable() = default;
    // Throws std::invalid_argument for sizes beyond TableId's limits.
    RawTable(std::string_view name, size_t key_size, size_t value_size, size_t capacity);

    TableId id() const { return id_; }
    size_t capacity() const { return capacity_; }

  private:
    TableId id_;
    size_t capacity_ = 0;
};

// Keys and values are hashed, compared and replicated as bytes, so they can have no padding,
// pointer or floating point.
template <class T>
concept Plain = std::has_unique_object_representations_v<T> && !std::is_pointer_v<T>;

template <Plain Key, Plain Value>
class Table : public RawTable {
    static_assert(sizeof(Key) <= TableId::max_key_size && sizeof(Value) <= TableId::max_value_size);

  public:
    Table() = default;
    // `capacity` is the most records that it may hold.
    Table(std::string_view name, size_t capacity)
        : RawTable(name, sizeof(Key), sizeof(Value), capacity) {}
};

template <Plain T>
Bytes bytes_of(const T& value) {
    return {reinterpret_cast<const uint8_t*>(&value), sizeof value};
}

template <Plain T>
T from_bytes(Bytes bytes) {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
    return value;
}

}  // namespace pawl::state
