#include "lib/hatcp/connection_list.hh"

#include <fmt/format.h>

#include "lib/base/digits.hh"
#include "lib/hatcp/shard.hh"

namespace pawl::hatcp {
namespace {

// Bounds the work for a page where most connections are in TIME_WAIT.
constexpr size_t max_visits = 16 * ConnectionPage::max_records;

// A cursor is the lane, followed by this many bits of position in it.
constexpr unsigned position_bits = 32;

uint64_t parse_cursor(std::string_view text, unsigned lanes) {
    if (text.empty()) return 0;
    const auto cursor = parse_digits<uint64_t>(text);
    if (cursor && *cursor >> position_bits < lanes) return *cursor;
    throw std::invalid_argument("the cursor must be empty, or the last page's \"next\"");
}

// Every string in it is Pawl's own, so nothing needs escaping.
std::string describe(const Shard& shard, tcp::Stack::Id id) {
    const tcp::Connection& connection = shard.stack().connection(id);
    const tcp::Stack::Owner owner = shard.stack().owner(id);
    return fmt::format(R"({{"local": "{}", "remote": "{}", "state": "{}", "shard": {}, )"
                       R"("session": {}, "receive_queue": {}, "send_queue": {}, "rtt_us": {}}})",
                       connection.flow().local.to_string(), connection.flow().remote.to_string(),
                       to_string(connection.state()), shard.config().placement.index,
                       owner == tcp::Stack::nobody ? "null" : std::to_string(owner),
                       connection.receiver().buffered(), connection.sender().queue().size(),
                       connection.sender().round_trip().smoothed().count());
}

}  // namespace

ConnectionPage list_connections(const Shard& shard, uint32_t from) {
    const tcp::Stack& stack = shard.stack();
    ConnectionPage page;
    for (tcp::Stack::Id id = from; id < stack.id_limit(); ++id) {
        if (page.records.size() == ConnectionPage::max_records || id - from == max_visits) {
            page.next = id;
            break;
        }
        if (!stack.exists(id)) continue;
        const tcp::State state = stack.connection(id).state();
        if (state == tcp::State::closed || state == tcp::State::time_wait) continue;
        page.records.push_back(describe(shard, id));
    }
    return page;
}

std::string connection_page_json(std::string_view cursor, unsigned shards,
                                 const std::function<void(const ShardVisitor&)>& each_shard) {
    const uint64_t from = parse_cursor(cursor, shards);
    const uint64_t lane = from >> position_bits;
    ConnectionPage page;
    each_shard([&](const Shard& shard) {
        if (shard.config().placement.index != lane) return;
        page = list_connections(shard, static_cast<uint32_t>(from));
    });
    const uint64_t next =
        page.next ? lane << position_bits | *page.next : (lane + 1) << position_bits;
    return fmt::format(R"({{"connections": [{}], "next": {}}})", fmt::join(page.records, ", "),
                       next >> position_bits < shards ? fmt::format(R"("{}")", next) : "null");
}

}  // namespace pawl::hatcp
