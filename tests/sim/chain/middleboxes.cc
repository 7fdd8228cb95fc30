#include "tests/sim/chain/middleboxes.hh"

namespace pawl::sim::chain {
namespace {

using Kind = Ledger::Access::Kind;

constexpr Ledger::Key first_large_key = 1 << 30;
constexpr unsigned large_keys = 6;

constexpr uint32_t first_host = 0x0a000002;
constexpr unsigned hosts = 48;
constexpr uint32_t public_address = 0xc0000201;
constexpr nat::PortRange pool{2000, 2039, nat::PortRange::Order::sequential};  // It can run out.
constexpr nat::Socket server{0xc6336401, 53};

nat::Settings nat_settings() {
    const nat::Pattern pattern{.source = public_address, .source_ports = pool, .destination = {}};
    return {.rules = {{nat::Rule::Action::map, pattern, 0, 1}, {}},
            .boundary = nat::Boundary{},
            .timeouts = {.datagram = 3600, .stream = 3600}};
}

uint32_t milliseconds(Time time) {
    return static_cast<uint32_t>(to_milliseconds(time.time_since_epoch()));
}

}  // namespace

Middleboxes::Middleboxes(Random& random, Ledger& ledger, const Workload& workload)
    : random_(random), ledger_(ledger), nat_(nat::Rewriter::make("sim.nat", nat_settings())) {
    set(workload);
}

void Middleboxes::set(const Workload& workload) {
    workload_ = workload;
    small_ = {"sim.small", workload.capacity};
}

nat::Flow Middleboxes::draw_flow(ftc::Side from) {
    if (from == ftc::Side::inside) {
        return {{static_cast<uint32_t>(first_host + random_.next() % hosts), 5000}, server};
    }
    return {server, {public_address, static_cast<uint16_t>(pool.low + random_.next() % 12)}};
}

bool Middleboxes::process(Place place, ftc::Worker& worker, Time now, ftc::Ticket& ticket,
                          Packet& packet) {
    std::optional<Payload> payload = Payload::read(packet);
    if (!payload) return false;
    Ledger::Transaction entry{.middlebox = place.position,
                              .epoch = place.epoch,
                              .previous = payload->last,
                              .accesses = draw_accesses(payload->only_reads)};
    bool passes = true;
    const bool committed = worker.transact(ticket.needs, now, [&](state::Transaction& transaction) {
        perform(transaction, entry);
        if (workload_.nat == place.position) {
            passes = translate(transaction, ticket.direction, packet, entry);
        }
    });
    if (!committed) return false;
    payload->last = ledger_.next_id();
    ledger_.commit(std::move(entry));

    if (!passes || random_.percent(workload_.filter_percent)) {
        ++filtered;
        return false;
    }
    if (!payload->has_turned && random_.percent(workload_.hairpin_percent)) {
        ++hairpins;
        payload->has_turned = true;
        set_flow(packet, flow_of(packet).reversed());
        const bool was_forward = ticket.direction == ftc::Direction::forward;
        ticket.direction = was_forward ? ftc::Direction::reply : ftc::Direction::forward;
    }
    payload->write(packet);
    return true;
}

void Middleboxes::expire(Place place, state::Upkeep& upkeep) {
    std::vector<Ledger::Key> stale;
    upkeep.store().scan(small_, [&](Ledger::Key key, const Small& record) {
        if (record.deadline <= milliseconds(upkeep.now())) stale.push_back(key);
    });
    for (const Ledger::Key key : stale) {
        Ledger::Transaction entry{
            .middlebox = place.position, .epoch = place.epoch, .accesses = {{Kind::erase, key, 0}}};
        if (!upkeep.transact([&](state::Transaction& one) { perform(one, entry); })) return;
        ledger_.commit(std::move(entry));
        ++expired;
    }
}

Ledger::State Middleboxes::read(state::Store& store) {
    Ledger::State state;
    store.scan(receipts_, [&](Ledger::Id id, uint8_t) { state.receipts.insert(id); });
    store.scan(small_, [&](Ledger::Key key, const Small& one) { state.records[key] = one.author; });
    store.scan(large_,
               [&](Ledger::Key key, const Large& one) { state.records[key] = author_of(one); });
    if (store.size(small_) + store.size(large_) != state.records.size()) {
        ledger_.fail("a table has miscounted its records");
    }
    nat_->sessions().scan(store, [&](const nat::Flow& flow, const nat::Half& half) {
        if (!half.is_reply) state.ports[uint32_t{flow.source.address}] = half.source.port;
    });
    return state;
}

std::vector<Ledger::Access> Middleboxes::draw_accesses(bool only_reads) {
    const bool large = random_.percent(workload_.large_percent);
    const size_t count =
        large ? random_.between(2, 5) : random_.between(1, workload_.most_accesses);
    std::vector<Ledger::Access> accesses(count);
    for (Ledger::Access& access : accesses) {
        access.key =
            large ? first_large_key + random_.next() % large_keys : random_.next() % workload_.keys;
        if (only_reads || !(large || random_.percent(workload_.write_percent))) continue;
        access.kind = random_.percent(workload_.erase_percent) ? Kind::erase : Kind::put;
    }
    return accesses;
}

void Middleboxes::perform(state::Transaction& transaction, Ledger::Transaction& entry) {
    const Ledger::Id id = ledger_.next_id();
    entry.time = transaction.now().time_since_epoch().count();
    for (auto& [kind, key, found] : entry.accesses) {
        if (key >= first_large_key) {
            Large record = transaction.get(large_, key).value_or(Large{});
            found = author_of(record);
            record.fill(id);
            if (kind == Kind::put) transaction.put(large_, key, record);
            if (kind == Kind::erase) transaction.erase(large_, key);
        } else {
            found = transaction.get(small_, key).value_or(Small{}).author;
            const Small record{id, milliseconds(transaction.now() + workload_.lifetime)};
            if (kind == Kind::put) transaction.put(small_, key, record);
            if (kind == Kind::erase) transaction.erase(small_, key);
        }
        if (kind == Kind::erase && found == 0) kind = Kind::read;
    }
    if (entry.writes()) transaction.put(receipts_, id, 1);
}

Ledger::Id Middleboxes::author_of(const Large& record) {
    if (record.front() != record.back()) ledger_.fail("a record is torn");
    return record.front();
}

bool Middleboxes::translate(state::Transaction& transaction, ftc::Direction direction,
                            Packet& packet, Ledger::Transaction& entry) {
    const bool forward = direction == ftc::Direction::forward;
    const MutableBytes bytes = MutableBytes(packet).subspan(Payload::ip_offset);
    const nat::Flow before = flow_of(packet);
    const std::optional<IpView> ip = IpView::parse(bytes);
    if (!ip || !nat_->translate(transaction, forward ? 0 : 1, *ip, bytes)) return false;
    const nat::Flow after = flow_of(packet);
    entry.mapping = forward ? Ledger::Mapping{before.source.address, after.source.port}
                            : Ledger::Mapping{after.destination.address, before.destination.port};
    return true;
}

}  // namespace pawl::sim::chain
