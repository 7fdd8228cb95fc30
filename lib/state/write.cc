#include "lib/state/write.hh"

namespace pawl::state {
namespace {

struct Footer {
    TableId table;
    uint64_t existed;
};

void change(const Place& place, bool erases, Bytes value) {
    if (!erases) {
        std::copy(value.begin(), value.end(),
                  place.value ? place.value : place.map.insert(place.key));
        if (!place.value) place.shelf.size.fetch_add(1, std::memory_order_relaxed);
    } else if (place.value) {
        place.map.erase(place.value);
        place.shelf.size.fetch_sub(1, std::memory_order_relaxed);
    }
}

}  // namespace

void UndoLog::apply(const Place& place, const Write& write) {
    const size_t old_size = place.value ? write.table.value_size() : 0;
    const Footer footer{write.table, place.value != nullptr};
    uint8_t* out = bytes_.grow(write.key.size() + old_size + sizeof footer).data();
    out = std::copy(write.key.begin(), write.key.end(), out);
    out = std::copy_n(place.value, old_size, out);
    std::memcpy(out, &footer, sizeof footer);
    change(place, write.erases, write.value);
}

void UndoLog::undo(Store& store) {
    Bytes rest = bytes_.bytes();
    const auto take_last = [&](size_t count) {
        return std::exchange(rest, rest.first(rest.size() - count)).last(count);
    };
    while (!rest.empty()) {
        const auto footer = from_bytes<Footer>(take_last(sizeof(Footer)));
        const Bytes value = take_last(footer.existed ? footer.table.value_size() : 0);
        const Bytes key = take_last(footer.table.key_size());
        change({store.shelf(footer.table), store.hash(key)}, !footer.existed, value);
    }
    clear();
}

}  // namespace pawl::state
