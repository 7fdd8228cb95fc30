#pragma once

#include <optional>

#include "lib/base/byte_buffer.hh"
#include "lib/state/store.hh"

namespace pawl::state {

// One change to one record, as a log carries it.
struct Write {
    static constexpr size_t header_size = 13;
    static constexpr size_t max_size =
        header_size + TableId::max_key_size + TableId::max_value_size;

    TableId table;
    uint32_t version = 0;  // What the key's partition must have reached first.
    bool erases = false;
    Bytes key{};
    Bytes value{};  // Empty if it erases.

    size_t size() const { return header_size + key.size() + value.size(); }
    // Reads the write at the front of `bytes`.
    static std::optional<Write> parse(Bytes bytes) {
        if (bytes.size() < header_size) return std::nullopt;
        Write write{{load<uint64_t>(bytes, 0)}, load<uint32_t>(bytes, 8), bytes[12] != 0};
        const size_t key_size = write.table.key_size();
        const size_t value_size = write.erases ? 0 : write.table.value_size();
        if (!write.table.is_valid() || bytes.size() < header_size + key_size + value_size) {
            return std::nullopt;
        }
        write.key = bytes.subspan(header_size, key_size);
        write.value = bytes.subspan(header_size + key_size, value_size);
        return write;
    }
    void append_to(ByteBuffer& out) const {
        const MutableBytes header = out.grow(header_size);
        store<uint64_t>(header, 0, table.bits);
        store<uint32_t>(header, 8, version);
        header[12] = erases;
        out.append(key);
        out.append(value);
    }
};

// Where a record is, or would be. The caller holds the partition's lock for as long as this lasts.
struct Place {
    Place(Shelf& of, const HashedKey& hashed)
        : shelf(of), key(hashed), map(of.maps[Store::partition_of(key)]), value(map.find(key)) {}

    Shelf& shelf;
    HashedKey key;
    RecordMap& map;
    uint8_t* value;  // Null if there is no such record.
};

// Makes changes, and remembers how to take them back.
class UndoLog {
  public:
    void apply(const Place& place, const Write& write);
    // Latest first, and leaves this empty. Nothing else may be using the partitions concerned.
    void undo(Store& store);

    void clear() { bytes_.clear(); }
    size_t memory() const { return bytes_.capacity(); }

  private:
    ByteBuffer bytes_;  // For each change: the key, any old value, and a Footer.
};

}  // namespace pawl::state
