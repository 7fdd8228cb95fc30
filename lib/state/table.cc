#include "lib/state/table.hh"

#include <fmt/core.h>

#include <stdexcept>

#include "lib/base/hash.hh"

namespace pawl::state {

RawTable::RawTable(std::string_view name, size_t key_size, size_t value_size, size_t capacity)
    : id_{fast_hash(as_bytes(name), 0) << 24 | key_size << 16 | value_size}, capacity_(capacity) {
    if (key_size == 0 || key_size > TableId::max_key_size || value_size > TableId::max_value_size) {
        throw std::invalid_argument(fmt::format("a key is 1 to {} bytes, and a value at most {}",
                                                TableId::max_key_size, TableId::max_value_size));
    }
}

}  // namespace pawl::state
