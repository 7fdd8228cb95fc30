#include "lib/trods/registry.hh"

namespace pawl::trods {
namespace {

constexpr Duration registry_sweep = 1s;
// Nothing acknowledges a handover, so it is repeated.
constexpr unsigned max_handovers = 3;
constexpr Duration handover_interval = 30ms;

}  // namespace

bool Registry::hold(const Endpoint& origin, Record record, Time now) {
    const Flow::Key key = record.flow.key();
    if (entries_.size() >= limit_ && !entries_.contains(key)) return false;
    entries_.insert_or_assign(key, Entry{origin, std::move(record), now});
    return true;
}

void Registry::release(const Endpoint& origin, const Flow& flow) {
    const auto entry = entries_.find(flow.key());
    if (entry != entries_.end() && entry->second.origin == origin) entries_.erase(entry);
}

void Registry::poll(const Pool& pool, Time now, const HandOver& hand_over) {
    if (now < sweep_at_) return;
    sweep_at_ = now + registry_sweep;
    std::erase_if(entries_, [&](auto& each) {
        const Entry& entry = each.second;
        return entry.handovers == max_handovers ||
               now - entry.held_at > lifetime_of(entry.record) + pool.timeout;
    });
    for (auto& [key, entry] : entries_) {
        const auto owner = pool.owner(entry.record.flow.remote);
        // A handover that has begun goes on even to the origin, which has let the connection go.
        if (!owner || (owner == entry.origin && entry.handovers == 0)) continue;
        ++entry.handovers;
        sweep_at_ = now + handover_interval;
        hand_over(*owner, entry.record);
    }
}

}  // namespace pawl::trods
