#include "lib/hatcp/sessions_loader.hh"

#include <fmt/core.h>

#include "lib/hatcp/snapshot_format.hh"

namespace pawl::hatcp {
namespace {

uint64_t ownership_hash(uint32_t session, tcp::Stack::Id connection) {
    std::array<uint8_t, 8> pair{};
    store<uint32_t>(pair, 0, session);
    store<uint32_t>(pair, 4, connection);
    return fast_hash(pair, 0);
}

// A function may refuse its saved state with any exception.
void call_function(uint16_t port, auto call) {
    try {
        call();
    } catch (const std::bad_alloc&) {
        throw;
    } catch (const std::exception& error) {
        throw DecodeError(
            fmt::format("the function on port {} cannot read its state: {}", port, error.what()));
    } catch (...) {
        throw DecodeError(fmt::format("the function on port {} cannot read its state", port));
    }
}

}  // namespace

void Sessions::Loader::read_shared(Reader& in) {
    in(sessions_.randoms_drawn_, sessions_.failures_);
    sessions_.timers_.expire(sessions_.stack_.context().now);
}

void Sessions::Loader::read_head(Reader& in) {
    read_shared(in);
    sessions_.timers_.reserve(slots_.read_shape(in).id_limit);
}

void Sessions::Loader::read_function(Reader& in) {
    const auto port = in.read<uint16_t>();
    const auto lineage = in.read<std::string>();
    auto index = sessions_.service_on(port);
    if (index && sessions_.functions_[*index].lineage != lineage) index.reset();
    saved_services_.push_back({port, index});
    if (!index) return in.skip_rest();
    call_function(port, [&] { sessions_.functions_[*index].logic->restore(in); });
}

void Sessions::Loader::read_session(Reader& in) {
    slots_.read_object(in, [&](Id id, Slot& slot) { restore(in, id, slot); });
}

void Sessions::Loader::read_version_1(Reader& in) {
    read_shared(in);
    for (const Listener& function : sessions_.functions_) {
        saved_services_.push_back({function.port, sessions_.service_on(function.port)});
        call_function(function.port, [&] { function.logic->restore(in); });
    }
    slots_.read_whole(in, [&](Id id, Slot& slot) { restore(in, id, slot); });
}

void Sessions::Loader::restore(Reader& in, Id id, Slot& slot) {
    in(slot.service, slot.sockets, slot.wake_at);
    std::optional<Relay> relay;
    in.since(4, relay);
    if (relay) slot.relay = std::make_unique<Relay>(*relay);
    if (slot.service >= saved_services_.size()) throw DecodeError("a session has no function");
    const SavedService& saved = saved_services_[slot.service];
    if (!saved.index) {
        throw SnapshotMismatch(
            fmt::format("port {} has open sessions, but this node has {} there", saved.port,
                        sessions_.service_on(saved.port) ? "a function that cannot continue them"
                                                         : "no listener"));
    }
    slot.service = *saved.index;
    Function& function = *sessions_.functions_[slot.service].logic;
    call_function(saved.port, [&] { slot.logic = function.restore_session(in); });
    if (!slot.logic || slot.sockets.empty()) throw DecodeError("a session's state is impossible");
    for (const Socket socket : slot.sockets) {
        ownership_balance_ += ownership_hash(id, static_cast<tcp::Stack::Id>(socket));
    }
    sessions_.timers_.set(id, slot.wake_at);
}

void Sessions::Loader::note_connection(tcp::Stack::Id id) {
    const tcp::Stack& stack = sessions_.stack_;
    if (stack.owner(id) != tcp::Stack::nobody) {
        ownership_balance_ -= ownership_hash(stack.owner(id), id);
    }
    const Endpoint& local = stack.connection(id).flow().local;
    if (stack.awaits_accept(id) && !stack.listener_for(local)) {
        throw SnapshotMismatch(fmt::format(
            "a client is connecting to port {}, but this node has no listener there", local.port));
    }
}

void Sessions::Loader::finish() const {
    slots_.finish();
    if (ownership_balance_ != 0) throw DecodeError("sessions and connections do not match");
}

}  // namespace pawl::hatcp
