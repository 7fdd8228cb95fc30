#include "lib/state/store.hh"

namespace pawl::state {

void Store::for_each_map(size_t partition, auto visit) {
    const std::lock_guard lock(partitions_[partition]);
    for (const Shelf* one = first_shelf(); one != nullptr; one = one->next.get()) {
        visit(one->id, one->maps[partition]);
    }
}

size_t Store::size(const RawTable& table) const {
    const Shelf* found = find_shelf(table.id());
    return found != nullptr ? found->size.load() : 0;
}

size_t Store::records() const {
    size_t total = 0;
    for (const Shelf* one = first_shelf(); one != nullptr; one = one->next.get()) {
        total += one->size;
    }
    return total;
}

size_t Store::memory() {
    size_t total = sizeof *this;
    for (size_t index = 0; index < partition_count; ++index) {
        for_each_map(index,
                     [&](TableId, const RecordMap& map) { total += sizeof map + map.memory(); });
    }
    return total;
}

uint64_t Store::digest() {
    uint64_t sum = 0;
    for (size_t index = 0; index < partition_count; ++index) {
        for_each_map(index, [&](TableId table, const RecordMap& map) {
            map.for_each([&](Bytes key, Bytes value) {
                sum += fast_hash(value, fast_hash(key, table.bits));
            });
        });
    }
    return sum;
}

void Store::save_partition(size_t partition, Writer& out) {
    for_each_map(partition, [&](TableId table, const RecordMap& map) {
        if (map.size() == 0) return;
        out(true, table.bits, static_cast<uint32_t>(map.size()));
        map.for_each([&](Bytes key, Bytes value) {
            out.put_raw({key.data(), key.size() + value.size()});
        });
    });
    out(false);
}

void Store::restore_partition(size_t partition, Reader& in) {
    const std::lock_guard lock(partitions_[partition]);
    while (in.read<bool>()) {
        const TableId table{in.read<uint64_t>()};
        if (!table.is_valid()) throw DecodeError("a table's sizes are out of range");
        const size_t count = in.read_count();
        const size_t record_size = table.key_size() + table.value_size();
        const Bytes all = in.take(count * record_size);
        Shelf& target = shelf(table);
        RecordMap& map = target.maps[partition];
        // Records come in slot order, and would pile up at the front of a map that grew under them.
        map.reserve(count);
        for_each_piece(all, record_size, [&](Bytes record) {
            const HashedKey key = hash(record.first(table.key_size()));
            if (partition_of(key) != partition || map.find(key) != nullptr) {
                throw DecodeError("a record is repeated or misplaced");
            }
            std::copy(record.begin() + table.key_size(), record.end(), map.insert(key));
        });
        target.size += count;
    }
}

Shelf& Store::add_shelf(TableId table) {
    const std::lock_guard lock(adding_);
    if (Shelf* found = find_shelf(table)) return *found;
    auto added = std::make_unique<Shelf>(table, seed_);
    added->next = std::move(shelves_);
    shelves_ = std::move(added);
    first_.store(shelves_.get(), std::memory_order_release);
    return *shelves_;
}

}  // namespace pawl::state
