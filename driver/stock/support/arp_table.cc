#include "driver/stock/support/arp_table.hh"

#include <click/straccum.hh>

#include <algorithm>

namespace pawl::stock {
namespace {

// A silent neighbour is asked ten times a second at first, and then every two seconds.
constexpr unsigned quick_queries = 10;
constexpr int quick_interval_ms = 100;
constexpr int slow_interval_ms = 2000;

uint32_t or_ceiling(uint32_t limit) {
    return limit == 0 ? ArpTable::ceiling : limit;
}

}  // namespace

bool ArpTable::Entry::query_due(Timestamp now) {
    if (now < next_query) return false;
    unanswered = std::min(unanswered + 1, quick_queries);
    const int interval = unanswered < quick_queries ? quick_interval_ms : slow_interval_ms;
    next_query = now + Timestamp::make_msec(interval);
    return true;
}

bool ArpTable::expired(const Entry& entry, Timestamp now) const {
    return limits_.timeout && now > entry.updated + limits_.timeout;
}

bool ArpTable::known(const Entry& entry, Timestamp now) const {
    return !entry.ether.is_broadcast() && !expired(entry, now);
}

ArpTable::Answer ArpTable::lookup(IPAddress ip, Timestamp now) {
    const auto found = by_address_.find(ip.addr());
    if (found == by_address_.end() || !known(*found->second, now)) return {};
    Entry& entry = *found->second;
    const bool stale = limits_.poll_after && now >= entry.updated + limits_.poll_after;
    return {entry.ether, stale && entry.query_due(now)};
}

bool ArpTable::hold(IPAddress ip, Packet* packet, Timestamp now) {
    expire(now);
    Entry& entry = *find_or_add(ip, now);
    if (entry.packets.size() >= or_ceiling(limits_.packets_per_entry)) {
        packet->kill();
        ++drops_;
        return false;
    }
    if (const uint32_t capacity = or_ceiling(limits_.packets); waiting_ >= capacity) {
        const uint32_t keep = std::max(capacity - capacity / limits_.slim_factor, 1U) - 1;
        for (auto oldest = by_age_.begin(); waiting_ > keep; ++oldest) {
            discard(*oldest, waiting_ - keep);
        }
    }
    entry.packets.append(packet);
    ++waiting_;
    return entry.query_due(now);
}

void ArpTable::learn(IPAddress ip, const EtherAddress& ether, Timestamp now) {
    const auto entry = find_or_add(ip, now);
    entry->ether = ether;
    entry->updated = entry->next_query = now;
    entry->unanswered = 0;
    by_age_.splice(by_age_.end(), by_age_, entry);
}

PacketBatch* ArpTable::release(IPAddress ip) {
    const auto found = by_address_.find(ip.addr());
    if (found == by_address_.end()) return nullptr;
    waiting_ -= found->second->packets.size();
    return found->second->packets.take();
}

void ArpTable::expire(Timestamp now) {
    while (!by_age_.empty() && expired(by_age_.front(), now)) remove_oldest();
}

void ArpTable::clear() {
    while (!by_age_.empty()) remove_oldest();
}

String ArpTable::unparse(Timestamp now) const {
    StringAccum text;
    for (const Entry& entry : by_age_) {
        text << entry.ip << (known(entry, now) ? " 1 " : " 0 ") << entry.ether << ' '
             << Timestamp::make_msec((now - entry.updated).msecval()) << '\n';
    }
    return text.take_string();
}

ArpTable::Position ArpTable::find_or_add(IPAddress ip, Timestamp now) {
    if (const auto found = by_address_.find(ip.addr()); found != by_address_.end()) {
        return found->second;
    }
    if (by_age_.size() >= or_ceiling(limits_.entries)) remove_oldest();
    const auto entry = by_age_.emplace(by_age_.end());
    entry->ip = ip;
    entry->updated = entry->next_query = now;
    by_address_.emplace(ip.addr(), entry);
    return entry;
}

void ArpTable::remove_oldest() {
    discard(by_age_.front(), waiting_);
    by_address_.erase(by_age_.front().ip.addr());
    by_age_.pop_front();
}

void ArpTable::discard(Entry& entry, uint32_t limit) {
    const uint32_t count = std::min(limit, entry.packets.size());
    entry.packets.discard(count);
    waiting_ -= count;
    drops_ += count;
}

}  // namespace pawl::stock
