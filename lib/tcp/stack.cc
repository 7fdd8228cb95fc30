#include "lib/tcp/stack.hh"

#include "lib/tcp/cookie.hh"

namespace pawl::tcp {
namespace {

constexpr uint32_t first_ephemeral_port = 1024;  // RFC 6056 3.2
constexpr uint32_t ephemeral_ports = 65536 - first_ephemeral_port;
constexpr uint32_t max_port_tries = 4096;  // Bounds one connect() when nearly all are taken.

// Only a client's first segment matches its cookie. If that is lost or overtaken, the next ones
// must not draw a reset before it is sent again.
constexpr Duration cookie_quiet = 10s;

constexpr size_t max_expiries = 256;  // Bounds one round.

}  // namespace

Stack::Stack(const Config& config, const Secret& secret, SegmentSink& sink,
             const Placement& placement)
    : secret_(secret),
      context_{config, sink},
      placement_(placement),
      flows_(secret.hash(Secret::Use::flow_table, {})) {}

// Applies something from outside the application, which then hears of it.
void Stack::change(Id id, auto action) {
    action(touch(id));
    account(id);
    Slot& slot = slots_[id];
    if (!std::exchange(slot.has_event, true)) events_.push_back(id);
}

Connection& Stack::touch(Id id) {
    Slot& slot = slots_[id];
    if (!std::exchange(slot.dirty, true)) dirty_.push_back(id);
    if (needs_resuming(id)) {
        slot.takeovers = context_.takeover.count;
        slot.resuming = true;
        slot.connection.suspend(context_);
    }
    return slot.connection;
}

// Brings the flow table and the totals up to date with one connection.
void Stack::account(Id id) {
    Slot& slot = slots_[id];
    const Connection& connection = slot.connection;
    --census_[static_cast<size_t>(slot.counted_state)];
    slot.counted_state = connection.state();
    ++census_[static_cast<size_t>(slot.counted_state)];

    buffered_ -= slot.counted_bytes;
    slot.counted_bytes = static_cast<uint32_t>(connection.buffered());
    buffered_ += slot.counted_bytes;
    context_.memory_short = buffered_ > context_.config.memory;

    const bool belongs = connection.state() != State::closed;
    if (std::exchange(slot.in_table, belongs) == belongs) return;
    belongs ? flows_.insert(connection.flow(), id) : flows_.erase(connection.flow(), id);
    if (!belongs && slot.marks.cookie_until > context_.now && annex_ != nullptr) {
        annex_->keep(connection, slot.marks.cookie_until);
    }
    if (!belongs && is_away_ && !placement_.holds(connection.flow())) {
        ended_guests_.push_back(connection.flow());
    }
}

void Stack::schedule(Id id, const Connection& connection) {
    timers_.set(id, connection.deadline(context_.config));
    resumption_.note(id, connection);
}

std::optional<Stack::Id> Stack::find(const Flow& flow) const {
    return flows_.find(flow, [this](Id id) -> const Flow& {
        prefetch(id);
        return connection(id).flow();
    });
}

std::optional<Endpoint> Stack::listener_for(const Endpoint& local) const {
    for (const Endpoint& wanted : {local, Endpoint{{}, local.port}, Endpoint{}}) {
        if (std::ranges::find(listeners_, wanted) != listeners_.end()) return wanted;
    }
    return std::nullopt;
}

Stack::Id Stack::create() {
    ++census_[static_cast<size_t>(State::closed)];
    const Id id = slots_.create();
    slots_[id].takeovers = context_.takeover.count;
    return id;
}

bool Stack::has_room() {
    if (open_count() < context_.config.max_connections) return true;
    ++context_.counters.connection_limit_drops;
    return false;
}

void Stack::begin(Time now, bool snooped) {
    previous_round_ = std::exchange(context_.now, now);
    context_.snooped = snooped;
}

// An outage leaves many timers overdue, so they keep to the pace of the resumption.
Time Stack::next_deadline() const {
    return resumption_.running() ? resumption_.deadline() : timers_.next_deadline();
}

void Stack::expire() {
    if (resumption_.running()) {
        if (context_.now < resumption_.deadline()) return;
        resumption_.step(context_, [this](Id id) {
            if (!needs_resuming(id)) return false;
            touch(id);
            return true;
        });
    }
    const size_t most = resumption_.running() ? Resumption::batch : max_expiries;
    for (const Id id : timers_.expire(context_.now, most)) {
        change(id, [&](Connection& connection) { connection.expire(context_); });
    }
}

void Stack::receive(const Flow& flow, const TcpHeader& header, Slice payload) {
    const auto id = find(flow);
    id ? receive(*id, header, std::move(payload))
       : receive_unknown(flow, header, std::move(payload));
}

void Stack::receive(Id id, const TcpHeader& header, Slice payload) {
    if ((header.flags & ~TcpHeader::psh) == TcpHeader::syn &&
        connection(id).yields_to(context_.config, header)) {
        const Flow flow = connection(id).flow();
        if (listener_for(flow.local)) return receive_syn(flow, header, evict(flow));
    }
    change(id, [&](Connection& found) { found.receive(context_, header, std::move(payload)); });
}

std::optional<Stack::Id> Stack::accept_untimed(const Flow& flow, Origin origin,
                                               const Agreement& agreement, const TcpHeader& ack) {
    if (!has_room()) return std::nullopt;
    const Id id = create();
    slots_[id].awaits_accept = true;
    change(id, [&](Connection& fresh) {
        fresh.accept_untimed(context_, flow, origin, agreement, ack);
    });
    return id;
}

void Stack::end(Id id, Failure why) {
    change(id, [&](Connection& ending) { ending.end(context_, why); });
}

void Stack::receive_unknown(const Flow& flow, const TcpHeader& header, Slice payload,
                            std::optional<Seq> after) {
    if (header.has(TcpHeader::rst)) return;
    const bool listening = listener_for(flow.local).has_value();
    if (!header.has(TcpHeader::ack)) {
        if (!listening) return send_reset_for(context_, flow, header, payload.size());
        if (header.has(TcpHeader::syn) && !header.has(TcpHeader::fin))
            receive_syn(flow, header, after);
        return;
    }
    // It may be a copy from a connection that has ended, which its cookie would open again.
    if (context_.snooped) return;

    if (listening && context_.now < cookies_until_ && !header.has(TcpHeader::syn)) {
        if (const auto agreement = read_cookie(context_, secret_, flow, header)) {
            if (!has_room()) return;
            ++context_.counters.cookies_accepted;
            const Id id = create();
            slots_[id].awaits_accept = true;
            // In a cluster, a connection that has left the table may come back.
            if (!is_away_) slots_[id].marks.cookie_until = context_.now + cookie_lifetime;
            return change(id, [&](Connection& fresh) {
                fresh.accept_cookie(context_, flow, origin_for(flow, {}), *agreement, header);
                fresh.receive(context_, header, std::move(payload));
            });
        }
    }
    if (context_.now >= quiet_until_) send_reset_for(context_, flow, header, payload.size());
}

// A router may send a transparent proxy's SYN back to it, and each lap would open another session.
// With n shards, one lap in n comes back to the shard that can tell.
bool Stack::is_own_syn(const Flow& flow, const TcpHeader& syn) const {
    const auto id = count(State::syn_sent) == 0 ? std::nullopt : find(flow.reversed());
    return id && connection(*id).state() == State::syn_sent &&
           connection(*id).sender().next() == syn.sequence + 1;
}

void Stack::receive_syn(const Flow& flow, const TcpHeader& syn, std::optional<Seq> after) {
    if (is_own_syn(flow, syn)) {
        ++context_.counters.routing_loops;
        return send_reset_for(context_, flow, syn, 0);
    }
    if (!has_room()) return;
    if (count(State::syn_received) >= context_.config.max_half_open) {
        ++context_.counters.cookies_sent;
        cookies_until_ = context_.now + cookie_lifetime;
        quiet_until_ = std::max(quiet_until_, context_.now + cookie_quiet);
        return context_.sink.send(flow, make_cookie(context_, secret_, flow, syn), {});
    }
    const Id id = create();
    slots_[id].awaits_accept = true;
    touch(id).accept(context_, flow, origin_for(flow, after), syn);
    account(id);
}

// A flow's next connection starts past its last one (RFC 1122 4.2.2.13).
Origin Stack::origin_for(const Flow& flow, std::optional<Seq> after) const {
    Origin origin = Origin::keyed(secret_, flow, context_.now);
    if (after) origin.sequence = *after + UINT16_MAX + 2;
    return origin;
}

// Ends the flow's TIME_WAIT, if it has one, and returns where its sequence numbers stopped.
std::optional<Seq> Stack::evict(const Flow& flow) {
    const auto found = find(flow);
    if (!found) return annex_ != nullptr ? annex_->evict(flow) : std::nullopt;
    // No event: connect() may come after the round's last one, and it would outlive its slot.
    const Id id = *found;
    Connection& old = touch(id);
    old.end(context_);
    slots_[id].marks.cookie_until = {};  // The next connection is about to have the flow.
    account(id);
    return old.sender().next();
}

void Stack::packet_too_big(const Flow& flow, Seq quoted, uint16_t mtu) {
    if (const auto id = find(flow)) {
        change(*id, [&](Connection& found) { found.packet_too_big(context_, quoted, mtu); });
    }
}

void Stack::unreachable(const Flow& flow, Seq quoted) {
    if (const auto id = find(flow)) {
        change(*id, [&](Connection& found) { found.unreachable(quoted); });
    }
}

void Stack::take_over() {
    context_.takeover = {context_.takeover.count + 1, previous_round_, context_.now};
    resumption_.start(context_.now, slots_.id_limit());
}

std::optional<Stack::Event> Stack::next_event() {
    while (next_event_ < events_.size()) {
        const Id id = events_[next_event_++];
        Slot& slot = slots_[id];
        slot.has_event = false;
        if (slot.owner != nobody) return Event{id, slot.owner};
        const Connection& connection = slot.connection;
        // One that was reset at once still counts if it delivered something.
        const bool usable = connection.state() != State::closed || connection.buffered() != 0;
        if (slot.awaits_accept && !connection.handshaking() && usable) {
            slot.awaits_accept = false;
            ++context_.counters.accepted;
            return Event{id, nobody};
        }
    }
    events_.clear();
    next_event_ = 0;
    return std::nullopt;
}

// For a connection that nobody owns: to the annex, or past a TIME_WAIT that there is no room for.
void Stack::let_go_early(Id id) {
    Slot& slot = slots_[id];
    const State state = slot.connection.state();
    if (slot.marks.may_hand_over_close && state != State::closed && annex_ != nullptr &&
        annex_->take_over(slot.connection, slot.marks)) {
        slot.marks = {};
    } else if (state == State::time_wait && count(state) > context_.config.max_time_wait) {
        ++context_.counters.time_wait_overflows;
    } else {
        return;
    }
    slot.connection.forget();
    account(id);
}

void Stack::flush() {
    for (const Id id : dirty_) {
        Slot& slot = slots_[id];
        slot.dirty = false;
        if (std::exchange(slot.resuming, false)) slot.connection.resume(context_);
        slot.connection.flush(context_);
        account(id);
        if (slot.owner == nobody) let_go_early(id);
        schedule(id, slot.connection);
        if (slot.owner == nobody && slot.connection.state() == State::closed) {
            --census_[static_cast<size_t>(State::closed)];
            buffered_ -= slot.counted_bytes;
            slots_.erase(id);
        }
    }
    dirty_.clear();
    context_.memory_short = buffered_ > context_.config.memory;
}

std::optional<Stack::Id> Stack::connect(std::span<const IpAddress> sources, const Endpoint& remote,
                                        Owner owner, const Agreement* like) {
    if (!has_room()) return std::nullopt;
    const auto flow = choose_flow(sources, remote);
    if (!flow) {
        ++context_.counters.ports_exhausted;
        return std::nullopt;
    }
    const Origin origin = origin_for(*flow, evict(*flow));
    const Id id = create();
    adopt(id, owner);
    touch(id).connect(context_, *flow, origin,
                      like != nullptr ? like->offer_alike(context_.config, *flow)
                                      : Agreement::offer(context_.config));
    account(id);
    ++context_.counters.connects;
    return id;
}

// RFC 6056 3.3.3: a keyed start for each destination, and then in turn, so that a flow comes round
// again as late as it can.
std::optional<Flow> Stack::choose_flow(std::span<const IpAddress> sources, const Endpoint& remote) {
    const uint64_t start = secret_.hash(Secret::Use::port, Flow{{}, remote}.key()) >> 32;
    for (uint32_t tries = 0; tries < max_port_tries * placement_.count; ++tries) {
        const uint64_t turn = start + ports_tried_++;
        const auto port =
            static_cast<uint16_t>(first_ephemeral_port + turn / sources.size() % ephemeral_ports);
        const Flow flow{{sources[turn % sources.size()], port}, remote};
        if (!placement_.holds(flow) || (is_away_ && is_away_(flow))) continue;
        if (std::ranges::find(listeners_, flow.local) != listeners_.end()) continue;
        const auto id = find(flow);
        if (id ? connection(*id).reusable(context_.now) : annex_ == nullptr || !annex_->needs(flow))
            return flow;
    }
    return std::nullopt;
}

void Stack::release(Id id) {
    slots_[id].owner = nobody;
    touch(id).close(context_);
    account(id);
}

void Stack::save_head(Writer& out) const {
    const_cast<Stack&>(*this).shared_fields(out);
    out(window_scale(context_.config));
    slots_.save_shape(out);
}

void Stack::audit(Writer& out, uint64_t turn) const {
    out(context_.counters, ports_tried_, buffered_, uint64_t{slots_.size()});
    if (slots_.id_limit() == 0) return;
    if (const Slot* slot = slots_.find(static_cast<Id>(turn % slots_.id_limit()))) out(*slot);
}

}  // namespace pawl::tcp
