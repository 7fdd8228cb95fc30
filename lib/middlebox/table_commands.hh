#pragma once

#include <string>

#include "lib/state/upkeep.hh"

// What an operator's commands do to a whole table.

namespace pawl::middlebox {

// Joins describe(key, value) for the first 10,000 records, so that a handler's answer is bounded.
template <class Key, class Value>
std::string list(state::Store& store, const state::Table<Key, Value>& table, auto describe) {
    constexpr size_t most = 10'000;
    std::string lines;
    size_t listed = 0;
    for (size_t partition = 0; partition < state::partition_count && listed < most; ++partition) {
        store.scan(table, partition, [&](const Key& key, const Value& value) {
            if (listed++ < most) lines += describe(key, value);
        });
    }
    return lines;
}

// Erases at once every record that is_doomed(key, value).
// False if the log filled up first; doing it again goes on with the rest.
template <class Key, class Value>
bool purge(state::Upkeep& upkeep, const state::Table<Key, Value>& table, auto is_doomed) {
    constexpr size_t keys_per_transaction = 16;
    std::vector<Key> keys;
    for (size_t partition = 0; partition < state::partition_count; ++partition) {
        keys.clear();
        upkeep.store().scan(table, partition, [&](const Key& key, const Value& value) {
            if (is_doomed(key, value)) keys.push_back(key);
        });
        for (size_t first = 0; first < keys.size(); first += keys_per_transaction) {
            const size_t end = std::min(keys.size(), first + keys_per_transaction);
            const bool erased = upkeep.transact([&](state::Transaction& transaction) {
                for (size_t at = first; at < end; ++at) {
                    const std::optional<Value> value = transaction.get(table, keys[at]);
                    if (value && is_doomed(keys[at], *value)) transaction.erase(table, keys[at]);
                }
            });
            if (!erased) return false;
        }
    }
    return true;
}

}  // namespace pawl::middlebox
