#include "lib/fttcp/south_side.hh"

// The table of connections, and all that is the same in both modes.

namespace pawl::fttcp {
namespace {

// Longer than Linux delays an ACK.
constexpr Duration nudge_interval = 100ms;
// Each connection is looked at in every `sweep_steps` steps.
constexpr Duration sweep_interval = 100ms;
constexpr size_t sweep_steps = 50;
// A closed connection stays so long for its stragglers, and an idle one is then looked into.
constexpr Duration lingering = 60s;

}  // namespace

SouthSide::SouthSide(const Settings& settings, Counters& counters, Server& server, Interface& wire,
                     const InterfaceConfig& interface, uint64_t seed)
    : server_(server), context_{settings, counters, server, wire, interface}, flows_(seed) {}

void SouthSide::set_time(Time now, Duration log_offset) {
    context_.now = now;
    context_.offset = log_offset;
}

std::optional<FlowTable::Id> SouthSide::index_of(const Flow& flow) const {
    return flows_.find(flow, [&](FlowTable::Id id) { return by_index_[id]->connection.flow(); });
}

SouthSide::Slot* SouthSide::find(const Flow& flow) {
    const auto index = index_of(flow);
    return index ? by_index_[*index] : nullptr;
}

void SouthSide::make_current(Slot& slot) {
    if (free_indices_.empty()) {
        free_indices_.push_back(by_index_.size());
        by_index_.emplace_back();
    }
    by_index_[free_indices_.back()] = &slot;
    flows_.insert(slot.connection.flow(), free_indices_.back());
    free_indices_.pop_back();
    slot.is_current = true;
}

void SouthSide::release_flow(Slot& slot) {
    if (!std::exchange(slot.is_current, false)) return;
    const FlowTable::Id index = index_of(slot.connection.flow()).value_or(0);
    flows_.erase(slot.connection.flow(), index);
    free_indices_.push_back(index);
}

size_t SouthSide::receive_from_kernel() {
    for (size_t count = 0; count < frames_at_once; ++count) {
        const Slice frame = server_.receive();
        if (frame.empty()) return count;
        const ParsedFrame parsed(frame.bytes());
        if (parsed.kind != ParsedFrame::Kind::tcp) continue;
        const Flow flow = parsed.flow().reversed();
        if (parsed.tcp.has(TcpHeader::syn) && !parsed.tcp.has(TcpHeader::ack)) {
            refuse_outbound(parsed.flow(), parsed.tcp);
        } else if (Slot* slot = find(flow)) {
            slot->connection.receive_from_kernel(context_, parsed.tcp, parsed.payload_in(frame));
            settle(*slot);
        }
    }
    return frames_at_once;
}

// The backup's server would make it too, and what it learnt from it is not in the log.
void SouthSide::refuse_outbound(const Flow& flow, const TcpHeader& syn) {
    ++context_.counters.outbound_refused;
    server_.send(flow,
                 {flow.local.port, flow.remote.port, Seq(), syn.sequence + 1,
                  TcpHeader::rst | TcpHeader::ack},
                 {});
}

void SouthSide::settle(Slot& slot) {
    const Connection& connection = slot.connection;
    const bool is_open = connection.is_logged() && !connection.standing().is_finished();
    open_ += is_open;
    open_ -= std::exchange(slot.is_open, is_open);
    queued_ += connection.queued();
    queued_ -= std::exchange(slot.queued, connection.queued());
    if (connection.has_news() && !std::exchange(slot.in_news, true)) {
        news_.push_back(connection.id());
    }
    if (connection.is_waiting()) {
        waiting_.insert(connection.id());
        nudge_at_ = std::min(nudge_at_, context_.now + nudge_interval);
    } else {
        waiting_.erase(connection.id());
    }
    // One that the server has yet to accept is not in the kernel yet.
    const bool is_awaited = slot.is_accepted && !slot.is_current;
    if (slot.is_forgotten && !is_awaited && connection.has_played_out()) erase(slot);
}

void SouthSide::erase(Slot& slot) {
    const ConnectionId id = slot.connection.id();
    open_ -= slot.is_open;
    queued_ -= slot.queued;
    waiting_.erase(id);
    release_flow(slot);
    slots_.erase(id);
}

void SouthSide::forget(Slot& slot) {
    if (!slot.connection.has_played_out()) slot.connection.withdraw(context_);
    if (slot.connection.is_logged() && !slot.is_forgotten) {
        forgotten_.push_back(slot.connection.id());
    }
    erase(slot);
}

void SouthSide::expire() {
    if (context_.now >= nudge_at_) {
        nudge_at_ = waiting_.empty() ? never : context_.now + nudge_interval;
        for (const ConnectionId id : waiting_) slots_.at(id).connection.nudge(context_);
    }
    if (context_.is_live && context_.now >= sweep_at_) sweep();
}

void SouthSide::sweep() {
    sweep_at_ = context_.now + sweep_interval;
    auto next = slots_.upper_bound(swept_);
    if (next == slots_.end()) next = slots_.begin();
    for (size_t left = 1 + slots_.size() / sweep_steps; left > 0 && next != slots_.end(); --left) {
        Slot& slot = next++->second;
        const Standing& standing = slot.connection.standing();
        swept_ = slot.connection.id();
        if (context_.now - slot.last_active < lingering || slot.in_news) continue;
        slot.last_active = context_.now;
        if (standing.is_finished() || !standing.established) {
            forget(slot);
        } else {
            slot.connection.probe_kernel(context_);
        }
    }
}

Time SouthSide::next_deadline() const {
    return std::min(nudge_at_, context_.is_live && !slots_.empty() ? sweep_at_ : never);
}

}  // namespace pawl::fttcp
