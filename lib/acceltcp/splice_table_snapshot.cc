#include "lib/acceltcp/splice_table.hh"

// Saving a table of splices, and checking one as it is loaded.

namespace pawl::acceltcp {
namespace {

uint64_t pairing_hash(uint32_t splice, uint32_t connection, bool is_running) {
    Writer pair;
    pair(splice, connection, is_running);
    return fast_hash(pair.bytes(), 0);
}

}  // namespace

void SpliceTable::save_head(Writer& out) const {
    out(last_serial_, generation_);
    slots_.save_shape(out);
}

void SpliceTable::audit(Writer& out, uint64_t turn) const {
    if (slots_.id_limit() == 0) return;
    if (const Slot* slot = slots_.find(static_cast<Id>(turn % slots_.id_limit()))) out(*slot);
}

void SpliceTable::Loader::read_head(Reader& in) {
    in(table_.last_serial_, table_.generation_);
    table_.timers_.expire(table_.context().now);
    table_.timers_.reserve(slots_.read_shape(in).id_limit);
}

void SpliceTable::Loader::read_splice(Reader& in) {
    slots_.read_object(in, [&](Id id, Slot& slot) {
        in(slot);
        const auto is_timed = [](const Watch& watch) {
            return watch.last_heard != never && watch.last_probe != never;
        };
        if (slot.stage > Stage::ended || slot.ending > Ending::failed ||
            slot.connections[0] == slot.connections[1] || slot.last_moved == never ||
            slot.idle_timeout == Duration::max() || slot.rests > 16 ||
            !std::ranges::all_of(slot.watches, is_timed) ||
            (!slot.is_pending() && !slot.splice.is_sound())) {
            throw DecodeError("a splice's state is impossible");
        }
        for (const ConnectionId connection : slot.connections) {
            balance_ += pairing_hash(id, connection, slot.is_running());
        }
        table_.schedule(id, slot);
    });
}

void SpliceTable::Loader::note_connection(ConnectionId id) {
    const bool is_spliced = table_.stack_.connection(id).state() == tcp::State::spliced;
    if (is_spliced || table_.id_of(id) != tcp::Marks::no_splice) {
        balance_ -= pairing_hash(table_.id_of(id), id, is_spliced);
    }
}

void SpliceTable::Loader::finish() const {
    slots_.finish();
    if (balance_ != 0) throw DecodeError("splices and connections do not match");
}

}  // namespace pawl::acceltcp
