#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace pawl::hatcp {

class Shard;

struct ConnectionPage {
    static constexpr size_t max_records = 500;

    // Each is a JSON object. A page may be empty and yet have a next.
    std::vector<std::string> records;
    std::optional<uint32_t> next;
};

// Lists the connections that Stack::open_count() counts. Start from zero. The shard may run
// between pages: a connection that lasts throughout is listed exactly once.
ConnectionPage list_connections(const Shard& shard, uint32_t from);

using ShardVisitor = std::function<void(const Shard&)>;
// A page of any of the shards in JSON, with the cursor of the next. Throws std::invalid_argument.
std::string connection_page_json(std::string_view cursor, unsigned shards,
                                 const std::function<void(const ShardVisitor&)>& each_shard);

}  // namespace pawl::hatcp
