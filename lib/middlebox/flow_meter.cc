#include "lib/middlebox/flow_meter.hh"

namespace pawl::middlebox {
namespace {

// Room in the tables for threads that all saw the last free place. Without it, a monitor would
// drop the packets of those that came second.
constexpr size_t slack = Sharing::max_variables;

template <size_t Size>
std::array<uint8_t, Size> shortened(const IpAddress& address) {
    return state::from_bytes<std::array<uint8_t, Size>>(Bytes(address.bytes()).last(Size));
}

IpAddress restored(const std::array<uint8_t, 4>& bytes) {
    return IpAddress::v4(load<uint32_t>(bytes, 0));
}

IpAddress restored(const std::array<uint8_t, 16>& bytes) {
    return IpAddress(bytes);
}

}  // namespace

FlowMeter::FlowMeter(const std::string& name, const Settings& settings)
    : timeout_(settings.timeout),
      v4_{{name + "4", settings.capacity + slack}, {}},
      v6_{{name + "6", settings.capacity + slack}, {}} {}

template <size_t AddressSize>
bool FlowMeter::add_to(const Version<AddressSize>& flows, state::Transaction& transaction,
                       const IpView& ip, size_t bytes) const {
    const typename Version<AddressSize>::Key key{
        shortened<AddressSize>(ip.source), shortened<AddressSize>(ip.destination), ip.source_port(),
        ip.destination_port(), ip.protocol};
    const std::optional<Record> known = transaction.get(flows.table, key);
    if (!known && !transaction.has_room(flows.table, 1 + slack)) return false;
    const Volume before = known && !is_stale(*known, transaction.now()) ? known->volume : Volume();
    transaction.put(flows.table, key, {before + Volume{1, bytes}, transaction.now()});
    return true;
}

bool FlowMeter::add_packet(state::Transaction& transaction, const IpView& ip, size_t bytes) const {
    return ip.version == 4 ? add_to(v4_, transaction, ip, bytes)
                           : add_to(v6_, transaction, ip, bytes);
}

void FlowMeter::expire(state::Upkeep& upkeep) {
    const auto stale = [this, now = upkeep.now()](const auto&, const Record& record) {
        return is_stale(record, now);
    };
    v4_.sweeper.step(upkeep, v4_.table, stale);
    v6_.sweeper.step(upkeep, v6_.table, stale);
}

size_t FlowMeter::size(const state::Store& store) const {
    return store.size(v4_.table) + store.size(v6_.table);
}

std::vector<FlowMeter::Entry> FlowMeter::largest(state::Store& store, size_t count) const {
    const auto is_larger = [](const Entry& one, const Entry& other) {
        return one.volume.bytes > other.volume.bytes;
    };
    std::vector<Entry> heap;  // The smallest is on top.
    const auto consider = [&](const auto& key, const Record& record) {
        heap.push_back({static_cast<uint8_t>(key.protocol),
                        {restored(key.source), key.source_port},
                        {restored(key.destination), key.destination_port},
                        record.volume});
        std::push_heap(heap.begin(), heap.end(), is_larger);
        if (heap.size() <= count) return;
        std::pop_heap(heap.begin(), heap.end(), is_larger);
        heap.pop_back();
    };
    store.scan(v4_.table, consider);
    store.scan(v6_.table, consider);
    std::sort_heap(heap.begin(), heap.end(), is_larger);
    return heap;
}

}  // namespace pawl::middlebox
