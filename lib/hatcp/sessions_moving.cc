#include "lib/hatcp/sessions.hh"

// A session's own part in moving to another shard.

namespace pawl::hatcp {

std::vector<tcp::Stack::Id> Sessions::connections(Id id) const {
    std::vector<tcp::Stack::Id> ids;
    if (const Slot* slot = slots_.find(id)) {
        for (const Socket socket : slot->sockets)
            ids.push_back(static_cast<tcp::Stack::Id>(socket));
    }
    return ids;
}

bool Sessions::save_for_move(Id id, Writer& out) {
    const Slot& slot = std::as_const(slots_)[id];
    bool saved = false;
    guarded([&] {
        if (slot.relay || !slot.logic->can_move()) return;
        const Listener& function = functions_[slot.service];
        out(function.port, function.lineage, slot.sockets, slot.wake_at);
        slot.logic->save(out);
        saved = true;
    });
    return saved;
}

void Sessions::forget(Id id) {
    timers_.set(id, never);
    slots_.erase(id);
}

bool Sessions::can_continue(const Flow& flow) const {
    const bool transparent = std::ranges::any_of(functions_, &Listener::transparent);
    return (transparent || interface_.owns(flow.local.address)) &&
           interface_.next_hop(flow.remote.address);
}

void Sessions::restore_moved(Reader& in) {
    Slot moved;
    const auto service = service_on(in.read<uint16_t>());
    if (!service || functions_[*service].lineage != in.read<std::string>()) {
        throw DecodeError("no function here continues the session");
    }
    moved.service = *service;
    in(moved.sockets, moved.wake_at);
    guarded([&] { moved.logic = functions_[*service].logic->restore_session(in); });
    const auto is_ours = [&](Socket socket) { return stack_.exists(static_cast<Id>(socket)); };
    if (!moved.logic || moved.sockets.empty() || !std::ranges::all_of(moved.sockets, is_ours)) {
        throw DecodeError("the function cannot read the session");
    }

    const Id id = slots_.create();
    for (const Socket socket : moved.sockets) stack_.adopt(static_cast<Id>(socket), id);
    timers_.set(id, moved.wake_at);
    slots_[id] = std::move(moved);
    make_ready(id);
}

}  // namespace pawl::hatcp
