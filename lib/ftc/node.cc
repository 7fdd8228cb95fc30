// The node's data plane. node_recovery.cc has the rest.

#include "lib/ftc/node.hh"

#include <fmt/core.h>

namespace pawl::ftc {
namespace {

class WorkerUpkeep final : public state::Upkeep {
  public:
    WorkerUpkeep(Ring& ring, Worker& worker, Time now) : ring_(ring), worker_(worker), now_(now) {}

    state::Store& store() override { return *ring_.head()->store(); }
    Time now() const override { return ring_.state_time(now_); }
    // Half of the window is kept for packets.
    bool transact(const std::function<void(state::Transaction&)>& body) override {
        Stamps needs;
        return ring_.head()->logs() < Replica::window / 2 &&
               worker_.transact(needs, now_, std::cref(body));
    }

  private:
    Ring& ring_;
    Worker& worker_;
    Time now_;
};

}  // namespace

std::string_view to_string(Phase phase) {
    constexpr std::array names{"spare", "fenced", "fetching", "ready", "running"};
    return names[static_cast<size_t>(phase)];
}

Node::Node(NodeConfig config)
    : config_(std::move(config)),
      frame_seed_(channel::derive_seed(config_.key, "ftc frames " + config_.chain)),
      store_seed_(channel::derive_seed(config_.key, "ftc store " + config_.chain)) {
    for (unsigned thread = 0; thread < config_.threads; ++thread) seats_.emplace_back(thread);
    for (auto& until : serves_until_) until = Time::min();
}

Node::Turn::Turn(Node& node, unsigned thread)
    : node_(node),
      lock_(node.seats_[thread].mutex),
      worker_(node.seats_[thread].worker ? &*node.seats_[thread].worker : nullptr),
      counters_(node.seats_[thread].counters) {}

Progress Node::Turn::settle() const {
    if (worker_ == nullptr) return {node_.run_, {}};
    node_.publish_lease(node_.ring_->confirmed_until());
    return {node_.run_, worker_->settle()};
}

void Node::Turn::flush(Time now, Wire& wire) const {
    if (worker_ == nullptr) return;
    node_.wake_by(worker_->flush(now, wire));
    Ring& ring = *node_.ring_;
    if (node_.next_deadline() > now + Repair::tick && (ring.is_superseded() || ring.is_waiting())) {
        node_.wake_by(now + Repair::tick);
    }
}

Progress Node::poll(Time now, Wire& wire) {
    const std::lock_guard lock(mutex_);
    deadline_ = never;
    if (ring_ && ring_->is_superseded()) {
        config_.log("the chain has gone on without this node, which is now a spare");
        stop();
        forget_state();
        phase_ = Phase::spare;
    }
    if (!ring_) return {run_, {}};
    Progress progress;
    for (unsigned thread = 0; thread < seats_.size(); ++thread) {
        const Turn turn = take_turn(thread);
        if (thread == 0) wake_by(repair_->run(*turn.worker(), now, wire));
        progress = turn.settle();
        wake_by(turn.worker()->flush(now, wire));
    }
    announce_protection(now);
    return progress;
}

bool Node::do_upkeep(unsigned thread, uint8_t middleboxes, Time now, Wire& wire,
                     const std::function<void(state::Upkeep&)>& chore) {
    const Turn turn = take_turn(thread);
    if (turn.worker() == nullptr || !ring_->post().is_head() || !ring_->is_confirmed(now) ||
        (middleboxes >> ring_->post().position & 1) == 0) {
        return false;
    }
    WorkerUpkeep upkeep(*ring_, *turn.worker(), now);
    chore(upkeep);
    turn.flush(now, wire);
    return true;
}

void Node::wake_by(Time time) {
    Time deadline = next_deadline();
    while (time < deadline && !deadline_.compare_exchange_weak(deadline, time)) {
    }
}

void Node::publish_lease(Time until) {
    for (const Side side : {Side::inside, Side::outside}) {
        std::atomic<Time>& published = serves_until_[static_cast<size_t>(side)];
        if (ring_->post().has(side) && published.load(std::memory_order_relaxed) != until) {
            published = until;
        }
    }
}

void Node::announce_protection(Time now) {
    const bool confirmed = ring_->is_confirmed(now);
    if (std::exchange(was_confirmed_, confirmed) == confirmed) return;
    if (!confirmed)
        return config_.log("the ring is BROKEN: no traffic passes until it is recovered");
    const unsigned failures = config_.shape.failures;
    config_.log(failures == 0 ? "serving UNPROTECTED, since FAILURES is 0"
                              : fmt::format("the ring is whole, and outlives {} failure{}",
                                            failures, failures == 1 ? "" : "s"));
}

Node::Status Node::status(Time now) {
    const std::lock_guard lock(mutex_);
    Status status{phase_, epoch_, std::nullopt, ring_ && ring_->is_confirmed(now), 0};
    if (post_) status.position = post_->position;
    for (const auto& replica : replicas_) status.logs += replica ? replica->logs() : 0;
    return status;
}

Metrics Node::metrics() {
    Counters totals;
    for (unsigned thread = 0; thread < seats_.size(); ++thread) {
        add_counters(totals, take_turn(thread).counters());
    }
    return values_of(totals);
}

std::shared_ptr<state::Store> Node::store(unsigned group) {
    const std::lock_guard lock(mutex_);
    return group < replicas_.size() && replicas_[group] ? replicas_[group]->store() : nullptr;
}

}  // namespace pawl::ftc
