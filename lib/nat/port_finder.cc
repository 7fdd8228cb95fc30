#include "lib/nat/port_finder.hh"

#include <algorithm>
#include <bit>

namespace pawl::nat {
namespace {

constexpr size_t max_sequential_patterns = 65536;

}  // namespace

uint32_t PortFinder::FullBlocks::count() const {
    uint32_t total = 0;
    for (const uint64_t word : words) total += std::popcount(word);
    return total;
}

// A scope worth remembering has hundreds of sessions. Past the limit, searches only take longer.
// Rewriters share the table of turns, as they share named patterns.
PortFinder::PortFinder(const std::string& name, const Settings& settings)
    : full_(name, settings.capacity / 256 + 64),
      turns_("rewriter pattern turns", max_sequential_patterns),
      secret_(settings.secret) {
    for (const Rule& rule : settings.rules) {
        if (rule.pattern.source_ports) ranges_.push_back(*rule.pattern.source_ports);
    }
}

std::optional<uint16_t> PortFinder::find(state::Transaction& transaction, const Pattern& pattern,
                                         const Flow& wanted, uint32_t host,
                                         const IsTaken& is_taken) const {
    const uint16_t own = wanted.source.port;
    const PortRange range = pattern.source_ports.value_or(PortRange{own, own});
    if (range.size() == 1) return is_taken(range.low) ? std::nullopt : std::optional(range.low);
    if (range.order == PortRange::Order::sequential) {
        const uint32_t turn = transaction.get(turns_, pattern.id).value_or(0);
        const auto port = search(transaction, range, wanted, turn % range.size(), is_taken);
        if (port) transaction.put(turns_, pattern.id, *port - range.low + 1);
        return port;
    }
    if (range.order == PortRange::Order::same_first && range.contains(own) && !is_taken(own)) {
        return own;
    }
    // Without the host, flows from one port in one batch would all start at the same place.
    const uint64_t salt =
        secret_ + (uint64_t{host} << 32) + transaction.now().time_since_epoch().count();
    const uint64_t random = fast_hash(state::bytes_of(wanted), salt);
    return search(transaction, range, wanted, random % range.size(), is_taken);
}

// Upwards from the offset `start`, and round to the whole of its block again.
std::optional<uint16_t> PortFinder::search(state::Transaction& transaction, const PortRange& range,
                                           const Flow& wanted, uint32_t start,
                                           const IsTaken& is_taken) const {
    const Scope scope(wanted, range);
    const std::optional<FullBlocks> known = transaction.get(full_, scope);
    FullBlocks full = known.value_or(FullBlocks());
    const uint32_t blocks = (range.size() + block_size - 1) / block_size;
    if (known && full.count() == blocks) return std::nullopt;

    std::optional<uint16_t> found;
    bool learned = false;
    for (uint32_t step = 0; step <= blocks && !found; ++step) {
        const uint32_t block = (start / block_size + step) % blocks;
        if (full.has(block)) continue;
        const uint32_t first = step == 0 ? start : block * block_size;
        const uint32_t end = std::min((block + 1) * block_size, range.size());
        for (uint32_t offset = first; offset < end && !found; ++offset) {
            if (!is_taken(range.low + offset)) found = range.low + offset;
        }
        if (found || first % block_size != 0) continue;
        full.flip(block);
        learned = true;
    }
    if (learned && (known || transaction.has_room(full_))) transaction.put(full_, scope, full);
    return found;
}

void PortFinder::release(state::Transaction& transaction, const Flow& flow) const {
    for (const PortRange& range : ranges_) {
        if (!range.contains(flow.source.port)) continue;
        const Scope scope(flow, range);
        const uint32_t block = (flow.source.port - range.low) / block_size;
        std::optional<FullBlocks> full = transaction.get(full_, scope);
        if (!full || !full->has(block)) continue;
        full->flip(block);
        if (full->count() == 0) {
            transaction.erase(full_, scope);
        } else {
            transaction.put(full_, scope, *full);
        }
    }
}

}  // namespace pawl::nat
