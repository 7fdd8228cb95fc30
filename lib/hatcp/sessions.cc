#include "lib/hatcp/sessions.hh"

namespace pawl::hatcp {
namespace {

constexpr size_t max_expiries = 256;  // Bounds one entry.
// Sessions that are still waking each other after this many rounds would never stop, and fail.
constexpr unsigned max_rounds = 4096;
// For a function whose run() leaves its deadline in the past.
constexpr Duration min_function_interval = 1ms;

}  // namespace

Sessions::Sessions(const std::vector<Service>& services, const InterfaceConfig& interface,
                   tcp::Stack& stack, acceltcp::Accelerator& accelerator, const Secret& secret,
                   Digest& digest)
    : interface_(interface),
      v4_sources_(interface.sources_for(IpAddress::v4(0))),
      v6_sources_(interface.sources_for(IpAddress())),
      stack_(stack),
      accelerator_(accelerator),
      secret_(secret),
      digest_(digest) {
    for (const Service& service : services) {
        functions_.push_back(
            {service.port, service.make(), service.lineage(), service.transparent});
        if (service.transparent) stack.listen({{}, service.port});
        for (const IpAddress& address : interface.served()) stack.listen({address, service.port});
    }
}

std::optional<uint16_t> Sessions::service_on(uint16_t port) const {
    const auto found = std::ranges::find(functions_, port, &Listener::port);
    if (found == functions_.end()) return std::nullopt;
    return found - functions_.begin();
}

void Sessions::command(size_t service, std::string_view text) {
    guarded([&] { functions_.at(service).logic->command(text); });
}

Slice Sessions::answer(const Flow& flow, const Slice& request, size_t room) {
    const auto service = service_on(flow.local.port);
    Slice reply;
    if (!service) return reply;
    Scheduler scheduler(*this, *service);
    guarded([&] {
        Slice whole = functions_[*service].logic->answer(scheduler, flow, request, room);
        if (whole.size() > room) throw std::logic_error("an answer is larger than its room");
        reply = std::move(whole);
    });
    if (!reply.empty()) digest_.add(reply.bytes());
    return reply;
}

void Sessions::run_functions() {
    for (size_t service = 0; service < functions_.size(); ++service) {
        Function& function = *functions_[service].logic;
        if (function.deadline() > stack_.context().now) continue;
        Scheduler scheduler(*this, service);
        guarded([&] { function.run(scheduler); });
    }
}

Time Sessions::next_deadline() const {
    Time first = timers_.next_deadline();
    for (const Listener& function : functions_) {
        const Time due = function.logic->deadline();
        const Time now = stack_.context().now;
        first = std::min(first, due > now ? due : now + min_function_interval);
    }
    return first;
}

void Sessions::run() {
    run_functions();
    for (const Id id : timers_.expire(stack_.context().now, max_expiries)) {
        slots_[id].wake_at = never;
        make_ready(id);
    }
    while (const auto event = stack_.next_event()) {
        make_ready(event->owner == tcp::Stack::nobody ? open(event->id) : event->owner);
    }
    for (const Id id : ready_) {
        for (const Socket socket : slots_[id].sockets) stack_.prefetch(static_cast<Id>(socket));
    }
    size_t next = 0;
    for (unsigned round = 0; next < ready_.size(); ++round) {
        for (const size_t end = ready_.size(); next < end; ++next) {
            run_one(ready_[next], round < max_rounds);
        }
    }
    ready_.clear();
}

Sessions::Id Sessions::open(tcp::Stack::Id connection) {
    const uint16_t port = stack_.listener_for(stack_.connection(connection).flow().local)->port;
    const Id id = slots_.create();
    Slot& slot = slots_[id];
    slot.service = std::ranges::find(functions_, port, &Listener::port) - functions_.begin();
    slot.sockets = {Socket{connection}};
    stack_.adopt(connection, id);
    accelerator_.note_accepted(connection, port);
    return id;
}

void Sessions::make_ready(Id id) {
    if (!std::exchange(slots_[id].ready, true)) ready_.push_back(id);
}

void Sessions::run_one(Id id, bool may_run) {
    // It may have been woken during the run in which it ended.
    if (slots_.find(id) == nullptr || !std::exchange(slots_[id].ready, false)) return;
    Slot& slot = slots_[id];
    Sockets sockets(*this, slot.service, id);
    const bool spawned = slot.sockets.empty();
    const bool returned = guarded([&] {
        if (!may_run) throw std::logic_error("sessions wake each other without end");
        if (!slot.logic)
            slot.logic = functions_[slot.service].logic->accept(sockets, slot.sockets[0]);
        if (!slot.logic) return;
        if (!slot.relay && (spawned || !slot.sockets.empty())) slot.logic->run(sockets);
        if (slot.relay) run_relay(slot, sockets);
    });
    if (!returned || !slot.logic) {
        while (!slot.sockets.empty()) sockets.abort(slot.sockets.back());
    }
    if (!slot.sockets.empty()) return;
    timers_.set(id, never);
    slots_.erase(id);
}

void Sessions::run_relay(Slot& slot, Sockets& sockets) {
    SpliceReport report;
    if (slot.relay->run(sockets, &report) == Relay::Outcome::open) return;
    slot.logic->splice_ended(sockets, report);
}

void Sessions::Slot::save(Writer& out) const {
    out(service, sockets, wake_at, relay ? std::optional(*relay) : std::nullopt);
    try {
        logic->save(out);
    } catch (const std::bad_alloc&) {
        throw;
    } catch (...) {
        // A loader refuses what was cut short, and this node goes on.
    }
}

void Sessions::save_head(Writer& out) const {
    out(randoms_drawn_, failures_);
    slots_.save_shape(out);
}

void Sessions::audit(Writer& out, uint64_t turn) const {
    out(randoms_drawn_, failures_, uint64_t{slots_.size()});
    if (slots_.id_limit() == 0) return;
    if (const Slot* slot = slots_.find(static_cast<Id>(turn % slots_.id_limit()))) slot->save(out);
}

}  // namespace pawl::hatcp
