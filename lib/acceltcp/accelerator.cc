#include "lib/acceltcp/accelerator.hh"

namespace pawl::acceltcp {
namespace {

using CookieKind = CookieKeys::Verdict::Kind;

std::optional<Seq> if_agreed(const tcp::Agreement& agreement, Seq timestamp) {
    return agreement.timestamps ? std::optional(timestamp) : std::nullopt;
}

}  // namespace

Accelerator::Accelerator(tcp::Stack& stack, Interface& interface, const Secret& secret,
                         const std::vector<Listener>& listeners, const Limits& limits,
                         Answerer answerer)
    : stack_(stack),
      secret_(secret),
      answerer_(std::move(answerer)),
      light_(stack.context(), limits.light_flows, secret.hash(Secret::Use::flow_table, {})),
      splices_(stack, interface, light_, counters_, orders_, limits.splices) {
    std::ranges::copy_if(listeners, std::back_inserter(listeners_),
                         [](const Listener& listener) { return listener.offloads != Offloads(); });
    stack_.attach(*this);
}

Offloads Accelerator::offloads_on(uint16_t port) const {
    const auto found = std::ranges::find(listeners_, port, &Listener::port);
    return found != listeners_.end() ? found->offloads : Offloads();
}

void Accelerator::begin() {
    orders_.clear();
    due_ = &light_.begin();
    if (keys_ && context().now >= keys_->replaced_at()) renew_keys();
}

bool Accelerator::command(uint16_t kind, Bytes body) {
    if (kind != command::report && kind != command::restart) return false;
    try {
        Reader in(body);
        if (kind == command::report) {
            splices_.take_report(in.read<Report>());
        } else {
            root_ = in.read<Secret>();
            recall_all();
            renew_keys();
        }
    } catch (const DecodeError&) {
        // Only a primary writes these, so every node ignores the same ones.
    }
    return true;
}

void Accelerator::recall_all() {
    if (splices_.size() == 0) return;
    splices_.note_empty_fast_path();
    orders_.emplace_back(RecallAll());
}

void Accelerator::receive(const Flow& flow, const TcpHeader& header, Slice payload) {
    if (const auto id = stack_.find(flow)) return receive_by_host(*id, header, std::move(payload));
    if (const auto id = light_.find(flow)) return receive_light(*id, header, std::move(payload));
    receive_unknown(flow, header, std::move(payload));
}

void Accelerator::receive_by_host(tcp::Stack::Id id, const TcpHeader& header, Slice payload) {
    const tcp::Connection& connection = stack_.connection(id);
    const Splice* splice = splices_.splice_of(id);
    if (keys_) {
        const Splice::Side side = splice != nullptr ? splices_.side_of(id) : 0;
        const tcp::Sender& sender = connection.sender();
        const bool fits = splice != nullptr ? splice->fits(side, header)
                                            : header.acknowledgment.within(sender.unacknowledged(),
                                                                           sender.next());
        const Flow flow = connection.flow();
        const Seq recent =
            splice != nullptr ? splice->recent_timestamp(side) : connection.recent_timestamp();
        const CookieKind cookie = fits ? CookieKind::none
                                       : newer_cookie(flow, header, connection.origin(),
                                                      if_agreed(connection.agreement(), recent));
        if (cookie == CookieKind::later) return;
        if (cookie == CookieKind::first) {
            stack_.mark(id).cookie_until = {};
            splice != nullptr
                ? splices_.supersede(id)
                : stack_.end(id, connection.ended() ? tcp::Failure::none : tcp::Failure::reset);
            return receive_unknown(flow, header, std::move(payload));
        }
    }
    const bool has_data = !payload.empty();
    if (has_data && stack_.marks(id).is_silent) stack_.mark(id).is_silent = false;
    if (stack_.marks(id).is_unconfirmed && !header.has(TcpHeader::syn)) {
        stack_.mark(id).is_unconfirmed = false;
    }
    if (stack_.marks(id).splice == tcp::Marks::no_splice) {
        return stack_.receive(id, header, std::move(payload));
    }
    if (splices_.receive(id, header, std::move(payload)) && has_data) {
        note_output(splices_.other(id));
    }
}

void Accelerator::receive_light(LightTable::Id id, const TcpHeader& header, Slice payload) {
    const LightFlow& light = light_.flows()[id];
    const Flow flow = light.flow();
    if ((header.flags & ~TcpHeader::psh) == TcpHeader::syn &&
        light.yields_to(stack_.config(), header) && stack_.listener_for(flow.local)) {
        return stack_.receive_unknown(flow, header, std::move(payload), evict(flow));
    }
    const CookieKind cookie =
        header.acknowledgment == light.next_to_send()
            ? CookieKind::none
            : newer_cookie(flow, header, light.origin(),
                           if_agreed(light.agreement(), light.recent_timestamp()));
    if (cookie == CookieKind::later) return;
    if (cookie == CookieKind::first) {
        light_.erase(id);
        return receive_unknown(flow, header, std::move(payload));
    }
    if (light.state() == tcp::State::established) {
        return receive_first(id, header, std::move(payload));
    }
    light_.update(
        id, [&](LightFlow& own) { own.receive(context(), counters_, header, payload.size()); });
}

void Accelerator::receive_unknown(const Flow& flow, const TcpHeader& header, Slice payload) {
    if (const auto cookie = read_cookie(flow, header)) {
        if (cookie->kind == CookieKind::first)
            return open(flow, *cookie, header, std::move(payload));
        if (cookie->kind == CookieKind::later) return;  // The first one will be sent again.
        ++counters_.cookies_rejected;
    }
    stack_.receive_unknown(flow, header, std::move(payload));
}

void Accelerator::receive_error(const IcmpHeader& icmp, const IcmpError& error) {
    const auto id = stack_.find(error.flow);
    if (id && splices_.splice_of(*id) != nullptr) return splices_.receive_error(*id, icmp, error);
    if (!error.mtu) return stack_.unreachable(error.flow, error.sequence);
    const auto light = light_.find(error.flow);
    if (!light) return stack_.packet_too_big(error.flow, error.sequence, *error.mtu);
    light_.update(
        *light, [&](LightFlow& own) { own.packet_too_big(context(), error.sequence, *error.mtu); });
}

void Accelerator::expire() {
    for (const LightTable::Id id : *due_) {
        const LightFlow* light = light_.flows().find(id);
        if (light == nullptr || light->deadline > context().now) continue;
        if (light->state() == tcp::State::established) {
            const LightFlow silent = *light;
            light_.erase(id);
            promote(silent);
        } else {
            light_.update(id, [&](LightFlow& own) { own.expire(context(), counters_); });
        }
    }
    splices_.expire();
}

Time Accelerator::next_deadline() const {
    return std::min(
        {light_.next_deadline(), splices_.next_deadline(), keys_ ? keys_->replaced_at() : never});
}

void Accelerator::note_accepted(tcp::Stack::Id id, uint16_t port) {
    if (listeners_.empty()) return;
    const Offloads offloads = offloads_on(port);
    tcp::Marks& marks = stack_.mark(id);
    marks.may_splice = offloads.splice;
    marks.may_hand_over_close = offloads.teardown;
    marks.is_silent = offloads.handshake && stack_.connection(id).receiver().buffered() == 0;
}

bool Accelerator::needs(const Flow& flow) const {
    const auto id = light_.find(flow);
    return id && !light_.flows()[*id].is_reusable(context().now);
}

std::optional<Seq> Accelerator::evict(const Flow& flow) {
    const auto id = light_.find(flow);
    if (!id) return std::nullopt;
    const Seq stopped = light_.flows()[*id].next_to_send();
    light_.erase(*id);
    return stopped;
}

// AccelTCP's three conditions: all of it fits the window, nobody waits to hear that it has arrived,
// and there is room.
bool Accelerator::take_over(const tcp::Connection& connection, const tcp::Marks& marks) {
    const size_t unacknowledged = connection.sender().queue().size();
    if (!connection.sender().has_sent_all() || connection.is_in_doubt() ||
        unacknowledged > tcp::max_burst || connection.receiver().buffered() != 0) {
        return false;
    }
    if (!(connection.ended() ? light_.has_room_to_wait()
                             : light_.has_room_to_open(unacknowledged))) {
        ++counters_.light_flow_overflows;
        return false;
    }
    ++counters_.teardowns;
    keep(connection, marks.cookie_until);
    return true;
}

void Accelerator::keep(const tcp::Connection& connection, Time cookie_until) {
    LightFlow light(context(), connection);
    light.cookie_until = cookie_until;
    light_.add(std::move(light));
}

void Accelerator::save_head(Writer& out) const {
    out(counters_, root_, speaks_first_until_);
    light_.flows().save_shape(out);
    splices_.save_head(out);
}

void Accelerator::audit(Writer& out, uint64_t turn) const {
    const LightTable::Flows& flows = light_.flows();
    out(counters_, uint64_t{flows.size()}, uint64_t{splices_.size()});
    splices_.audit(out, turn);
    if (flows.id_limit() == 0) return;
    if (const LightFlow* flow = flows.find(turn % flows.id_limit())) out(*flow);
}

void Accelerator::Loader::read_head(Reader& in) {
    Accelerator& own = accelerator_;
    in(own.counters_, own.root_, own.speaks_first_until_);
    light_flows.read_shape(in, own.secret_.hash(Secret::Use::flow_table, {}));
    splices.read_head(in);
    own.renew_keys();
}

void Accelerator::Loader::finish() const {
    light_flows.finish();
    splices.finish();
}

}  // namespace pawl::acceltcp
