#include "lib/acceltcp/splice_table.hh"

// A running splice. Its start is in splice_handover.cc, and its saving in splice_table_snapshot.cc.

namespace pawl::acceltcp {
namespace {

using Side = Splice::Side;

// One request and its answer are not worth a rule.
constexpr uint8_t segments_before_offload = 2;
// A successor cannot count whole laps of 4 GiB, so a fast splice reports often.
constexpr Duration quick_poll = 1s;
constexpr Duration slow_poll = 8s;
constexpr uint64_t fast_progress = 1 << 20;
// Longer than any peer waits to send its FIN again.
constexpr Duration closing_patience = 130s;
constexpr Duration first_probe_in_doubt = 1s;
constexpr size_t max_splice_expiries = 256;

}  // namespace

SpliceTable::SpliceTable(tcp::Stack& stack, Interface& interface, LightTable& light,
                         Counters& counters, std::vector<Order>& orders, uint32_t limit)
    : stack_(stack),
      interface_(interface),
      light_(light),
      counters_(counters),
      orders_(orders),
      limit_(limit) {}

Side SpliceTable::side_of(ConnectionId connection) const {
    return slots_[id_of(connection)].connections[0] == connection ? 0 : 1;
}

SpliceTable::ConnectionId SpliceTable::other(ConnectionId connection) const {
    return slots_[id_of(connection)].connections[1 - side_of(connection)];
}

const Splice* SpliceTable::splice_of(ConnectionId connection) const {
    const Slot* slot = slots_.find(id_of(connection));
    return slot != nullptr && slot->is_running() ? &slot->splice : nullptr;
}

std::optional<SpliceTable::Result> SpliceTable::result(ConnectionId connection) const {
    const Slot* slot = slots_.find(id_of(connection));
    if (slot == nullptr || slot->stage != Stage::ended) return std::nullopt;
    return Result{slot->ending, {slot->splice.delivered(0), slot->splice.delivered(1)}};
}

void SpliceTable::drop(ConnectionId connection) {
    const Id id = id_of(connection);
    if (id == tcp::Marks::no_splice) return;
    const Slot& slot = slots_[id];
    if (slot.is_pending()) hold_windows(slot, false);
    if (slot.is_running()) {
        for (const Side side : {0, 1}) reset(slot, side);
        end(id, Ending::failed);
    }
    for (const ConnectionId each : slot.connections) {
        stack_.mark(each).splice = tcp::Marks::no_splice;
        stack_.mark(each).may_splice = false;
    }
    timers_.set(id, never);
    slots_.erase(id);
}

void SpliceTable::supersede(ConnectionId connection) {
    const Id id = id_of(connection);
    const Side side = side_of(connection);
    reset(slots_[id], 1 - side);
    end(id, side == 0 ? Ending::reset_by_client : Ending::reset_by_server);
}

bool SpliceTable::receive(ConnectionId connection, const TcpHeader& header, Slice payload) {
    const Id id = id_of(connection);
    const Side from = side_of(connection);
    if (std::as_const(slots_)[id].is_pending() && !start_at(id, from, header, payload.size())) {
        stack_.receive(connection, header, std::move(payload));
        return false;
    }
    ++counters_.logged_segments;
    Slot& slot = catch_up(id);
    if (header.has(TcpHeader::rst)) {
        forward_reset(id, from, header);
    } else if (header.has(TcpHeader::syn)) {
        answer_syn(slot, from, header);
    } else {
        forward(id, from, header, payload.bytes());
    }
    schedule(id, slot);
    return true;
}

SpliceTable::Slot& SpliceTable::catch_up(Id id) {
    Slot& slot = slots_[id];
    const bool is_away = slot.stage == Stage::offloaded || slot.stage == Stage::recalling;
    if (!is_away || slot.generation == generation_) return slot;
    slot.stage = Stage::here;
    slot.stage_until = never;
    slot.splice.doubt();
    slot.last_moved = context().now;
    slot.watches.fill({context().now});
    return slot;
}

void SpliceTable::forward(Id id, Side from, const TcpHeader& header, Bytes payload) {
    Slot& slot = slots_[id];
    Splice& splice = slot.splice;
    const uint64_t before = splice.position();
    const bool fits = splice.follow(from, header, payload.size(), !context().snooped);
    if (!fits && !splice.is_in_doubt()) {
        ++(header.has(TcpHeader::fin) ? counters_.stray_fins : counters_.stray_segments);
    }
    slot.watches[from] = {context().now};
    if (splice.position() != before) slot.last_moved = context().now;
    splice.forward(context(), from, header, payload);

    if (splice.has_closed()) return end(id, Ending::closed, from);
    // The shard must see the last ACK.
    if (splice.is_closing()) return recall(id, slot);
    if (!fits || splice.is_in_doubt() || slot.stage == Stage::recalling) return;
    // The fast path may lack the rule, or be behind.
    const bool counts = !payload.empty() || slot.stage == Stage::offloaded;
    if (counts && !header.has(TcpHeader::fin) && ++slot.data_segments >= segments_before_offload) {
        install(id, slot, quick_poll);
    }
}

void SpliceTable::forward_reset(Id id, Side from, const TcpHeader& header) {
    Slot& slot = slots_[id];
    slot.splice.forward(context(), from, header, {});
    if (slot.splice.is_exact(from, header)) {
        ++context().counters.resets_received;
        return end(id, from == 0 ? Ending::reset_by_client : Ending::reset_by_server);
    }
    ++counters_.stray_resets;
    // If it was real, the answer to a probe will be one that can be told to be exact.
    Watch& watch = slot.watches[from];
    if (!slot.splice.is_in_doubt() || watch.probes != 0) return;
    watch.probes = 1;
    watch.last_probe = context().now + first_probe_in_doubt - tcp::keep_alive_interval;
}

// It is a late copy, or the peer has restarted and will answer this with a RST.
void SpliceTable::answer_syn(Slot& slot, Side from, const TcpHeader& syn) {
    TcpHeader ack = slot.splice.ack_for(from);
    if (ack.timestamps && syn.timestamps) ack.timestamps->echo = syn.timestamps->value;
    ++context().counters.challenge_acks;
    context().sink.send(slot.splice.flow(from), ack, {});
}

void SpliceTable::receive_error(ConnectionId connection, const IcmpHeader& icmp,
                                const IcmpError& error) {
    const Side to = side_of(connection);
    const Id id = id_of(connection);
    Slot& slot = catch_up(id);
    schedule(id, slot);
    const auto quoted = slot.splice.quoted(to, error.sequence);
    if (!quoted) {
        ++counters_.stray_segments;
        return;
    }
    if (error.mtu) slot.splice.lower_path_mtu(to, *error.mtu);
    ++counters_.errors_translated;
    interface_.send_error(slot.splice.flow(1 - to), {icmp.type, icmp.code, error.mtu.value_or(0)},
                          *quoted);
}

// Also while it is offloaded, to hear how far it has got.
void SpliceTable::install(Id id, Slot& slot, Duration poll) {
    const Splice& splice = slot.splice;
    const auto client_hop = interface_.next_hop_mac(splice.flow(0).remote.address);
    const auto server_hop = interface_.next_hop_mac(splice.flow(1).remote.address);
    slot.data_segments = 0;
    if (!client_hop || !server_hop) return recall(id, slot);
    orders_.emplace_back(Install{{id, slot.serial},
                                 {splice.flow(0), splice.flow(1)},
                                 splice.rule({*client_hop, *server_hop})});
    // Its idle time is known only to within the time between two reports.
    if (slot.idle_timeout != Duration())
        poll = std::clamp<Duration>(slot.idle_timeout / 4, 10ms, poll);
    slot.stage = Stage::offloaded;
    slot.generation = generation_;
    slot.stage_until = context().now + poll;
}

void SpliceTable::recall(Id id, Slot& slot) {
    if (slot.stage != Stage::offloaded) return;
    orders_.emplace_back(Recall{{id, slot.serial}, slot.splice.flow(0)});
    slot.stage = Stage::recalling;
    slot.stage_until = context().now + quick_poll;
}

void SpliceTable::take_report(const Report& report) {
    const Slot* found = slots_.find(report.name.id);
    if (found == nullptr || found->serial != report.name.serial || !found->is_running()) return;
    const Id id = report.name.id;
    Slot& slot = catch_up(id);
    if (slot.splice.merge(report)) {
        slot.last_moved = context().now;
        slot.watches.fill({context().now});
    }
    if (report.is_last && slot.stage == Stage::recalling) {
        slot.stage = Stage::here;
        slot.stage_until = never;
    }
    if (slot.splice.has_closed()) end(id, Ending::closed);
    schedule(id, slot);
}

void SpliceTable::expire() {
    for (const Id id : timers_.expire(context().now, max_splice_expiries)) {
        Slot& slot = catch_up(id);
        if (slot.is_pending()) {
            expire_pending(slot);
        } else if (slot.stage == Stage::offloaded) {
            poll(id, slot);
        } else if (slot.stage == Stage::recalling) {
            slot.stage_until = context().now + quick_poll;
        } else {
            watch(id, slot);
        }
        schedule(id, slot);
    }
}

// A quiet splice comes back, where the shard sees all of it and can tell when it has died.
void SpliceTable::poll(Id id, Slot& slot) {
    if (context().now >= std::min(idle_at(slot), slot.last_moved + 2 * slow_poll)) {
        return recall(id, slot);
    }
    const uint64_t position = slot.splice.position();
    const bool is_fast = position - std::exchange(slot.polled_position, position) >= fast_progress;
    install(id, slot, is_fast ? quick_poll : slow_poll);
}

void SpliceTable::watch(Id id, Slot& slot) {
    const Time now = context().now;
    if (now >= closed_at(slot)) return end(id, Ending::closed);
    std::optional<Ending> ending;
    if (now >= idle_at(slot)) ending = Ending::idle;
    for (const Side side : {0, 1}) {
        Watch& watch = slot.watches[side];
        if (ending || now < probe_at(slot, side)) continue;
        if (watch.probes++ == tcp::max_keep_alive_probes) ending = Ending::timed_out;
        watch.last_probe = now;
        ++context().counters.keep_alive_probes;
        slot.splice.probe(context(), side);
    }
    if (!ending) return;
    for (const Side side : {0, 1}) reset(slot, side);
    end(id, *ending);
}

// If the peer has more than it has acknowledged, its challenge draws an exact one.
void SpliceTable::reset(const Slot& slot, Side to) {
    TcpHeader header = slot.splice.ack_for(to);
    header.flags |= TcpHeader::rst;
    ++context().counters.resets_sent;
    context().sink.send(slot.splice.flow(to), header, {});
}

void SpliceTable::end(Id id, Ending ending, Side last_heard) {
    Slot& slot = slots_[id];
    recall(id, slot);
    slot.stage = Stage::ended;
    slot.ending = ending;
    const bool is_reset = ending == Ending::reset_by_client || ending == Ending::reset_by_server;
    const bool has_expired = ending == Ending::idle || ending == Ending::timed_out;
    if (ending == Ending::closed) ++counters_.splices_closed;
    if (is_reset || ending == Ending::failed) ++counters_.splices_reset;
    if (has_expired) ++counters_.splices_expired;
    counters_.spliced_bytes += slot.splice.delivered(0) + slot.splice.delivered(1);

    const tcp::Failure failure = ending == Ending::closed ? tcp::Failure::none
                                 : is_reset               ? tcp::Failure::reset
                                 : has_expired            ? tcp::Failure::timed_out
                                                          : tcp::Failure::aborted;
    for (const Side side : {0, 1}) {
        const ConnectionId connection = slot.connections[side];
        const bool has_closed = slot.splice.has_closed();
        const Time cookie_until = stack_.marks(connection).cookie_until;
        if (has_closed) stack_.mark(connection).cookie_until = {};
        // Its own session has dropped it, and after the round's last event.
        ending == Ending::failed ? stack_.touch(connection).forget(failure)
                                 : stack_.end(connection, failure);
        if (!has_closed) continue;
        // The peer that sent the last ACK has its own TIME_WAIT, and the other may not have got it.
        LightFlow waiting(
            context(), stack_.connection(connection), slot.splice.ack_for(side),
            side == last_heard ? tcp::linger_for_duplicates : tcp::time_wait_duration);
        waiting.cookie_until = cookie_until;
        light_.add(std::move(waiting));
    }
    timers_.set(id, never);
}

Time SpliceTable::probe_at(const Slot& slot, Side side) const {
    const Watch& watch = slot.watches[side];
    if (watch.probes != 0) return watch.last_probe + tcp::keep_alive_interval;
    const Duration silence = context().config.keep_alive;
    return silence == Duration() ? never : watch.last_heard + silence;
}

Time SpliceTable::idle_at(const Slot& slot) {
    return slot.idle_timeout == Duration() ? never : slot.last_moved + slot.idle_timeout;
}

Time SpliceTable::closed_at(const Slot& slot) {
    if (!slot.splice.is_closing() || slot.splice.is_in_doubt()) return never;
    return std::max(slot.watches[0].last_heard, slot.watches[1].last_heard) + closing_patience;
}

void SpliceTable::schedule(Id id, const Slot& slot) {
    Time first = slot.stage == Stage::ended ? never : slot.stage_until;
    if (slot.stage == Stage::here) {
        first = std::min({idle_at(slot), closed_at(slot), probe_at(slot, 0), probe_at(slot, 1)});
    }
    timers_.set(id, first);
}

}  // namespace pawl::acceltcp
