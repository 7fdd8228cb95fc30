#pragma once

#include "lib/state/upkeep.hh"

namespace pawl::middlebox {

// Erases at once every record that is_doomed(key, value), as an operator's command must.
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
