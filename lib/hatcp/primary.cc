#include "lib/hatcp/primary.hh"

#include <fmt/core.h>

namespace pawl::hatcp {
namespace {

// The replica that won the witness's grant may have resigned before it heard of it. Our output is
// held meanwhile, so waiting to hear that costs nothing.
constexpr Duration refusal_grace = 1s;

}  // namespace

Primary::Primary(Group& group, View view, Time now)
    : group_(group), view_(std::move(view)), view_since_(now) {
    view_.began = view_.epoch;
    for (const Incarnation voter : view_.voters) {
        const Peer* peer = group_.find(voter);
        seats_.push_back({{voter, ++group_.last_stream, Offer::Kind::resume},
                          Stage::resuming,
                          now,
                          peer != nullptr ? peer->label() : "unknown"});
    }
}

std::vector<channel::Route> Primary::voter_routes() const {
    std::vector<channel::Route> routes;
    for (const Seat& seat : seats_) {
        const Peer* peer = group_.find(seat.offer.to);
        routes.push_back(peer != nullptr ? peer->route(seat.offer.stream)
                                         : channel::Route{seat.offer.to, {}, seat.offer.stream});
    }
    return routes;
}

void Primary::listen(Time now) {
    for (Seat& seat : seats_) seat.report = {};
    served_ = 0;
    drained_ = true;
    group_.look_at_lanes([&](Lane& lane) {
        for (Seat& seat : seats_) seat.report.add(lane.report(seat.offer.to));
        const Lane::AsWriter writer = lane.as_writer(now);
        settled_ |= writer.settled;
        served_ += writer.served;
        drained_ &= writer.drained;
        if (failure_.why.empty()) failure_ = lane.failure();
    });
    for (const Seat& seat : seats_) group_.roster.heard(seat.offer.to, seat.report.last_heard);
}

std::optional<Primary::Exit> Primary::poll(Time now) {
    if (const std::string why = reason_to_step_down(now); !why.empty()) {
        if (is_handing_over()) fail_switchover(why);
        ++group_.counters.demotions;
        group_.host.log(fmt::format("{}: stepping down", why));
        return Exit{.failure = failure_};
    }
    for (Seat& seat : seats_) {
        if (seat.is_voter()) watch_voter(seat, now);
    }
    drop_voters(now);
    confirm_view();
    watch_joiners(now);
    if (!is_handing_over()) {
        invite(now);
        retire_surplus();
    } else if (auto exit = advance_switchover(now)) {
        return exit;
    }
    set_gate();
    serve(now);
    return std::nullopt;
}

std::string Primary::reason_to_step_down(Time now) {
    if (!failure_.why.empty()) return failure_.why;
    const View granted = group_.granted(view_.lineage);
    const Seat* grantee = seat_of(granted.leader);
    if (grantee != nullptr && grantee->is_voter() && has_given_up(*grantee))
        unused_grant_ = granted.epoch;
    const bool refused = granted.epoch > std::max(view_.confirmed, unused_grant_) &&
                         !granted.includes(group_.self());
    refused_since_ = refused ? std::min(refused_since_, now) : never;
    endorsed_ = group_.witness && group_.witness->is_reachable(now) && !refused;

    for (const Peer& peer : group_.peers) {
        const Status& said = peer.status;
        // It may have been fenced in its own lineage long ago, and be about to learn that.
        const bool suspect = endorsed_ && !said.endorsed && said.view.lineage != view_.lineage;
        if (peer.silent || suspect) continue;
        if (said.role == Role::primary && !outranks(peer)) {
            return fmt::format("the peer is the primary in epoch {}", said.view.epoch);
        }
        if (said.role == Role::replica && said.view.lineage == view_.lineage &&
            said.view.confirmed > view_.mandate()) {
            return fmt::format("the peer follows another primary in epoch {}", said.view.epoch);
        }
    }
    if (!refused || now - refused_since_ < refusal_grace) return {};
    return fmt::format("the witness has granted epoch {} to another node", granted.epoch);
}

// Each term only grows while a node is primary. So however stale their views of each other, two
// primaries never both step down.
bool Primary::outranks(const Peer& rival) const {
    // The epochs of two lineages say nothing about which has the connections.
    const bool unrelated = rival.status.view.lineage != view_.lineage;
    const auto rank = [&](const Status& of, Incarnation incarnation) {
        return std::tuple(unrelated && of.settled, of.view.mandate(), of.view.confirmed, of.settled,
                          of.served, of.priority, incarnation);
    };
    Status own = group_.introduction();
    describe(own);
    return rank(own, group_.self()) > rank(rival.status, rival.incarnation);
}

void Primary::confirm_view() {
    const bool all_entered = std::ranges::all_of(view_.voters, [&](Incarnation voter) {
        const Peer* peer = group_.find(voter);
        return peer != nullptr && has_entered(*peer);
    });
    if (!all_entered || view_.confirmed == view_.epoch) return;
    view_.confirmed = view_.epoch;
    served_before_ = served_;
}

// No output can leave. Further entries would only pile up on the replicas, never to be stable.
bool Primary::is_held_up() const {
    const bool has_replica = any_seat(Stage::in_sync) || any_seat(Stage::resuming);
    return any_seat(Stage::demoted) || (group_.config.strict && !has_replica);
}

void Primary::set_gate() {
    const Gate gate{.open = view_.confirmed == view_.epoch,
                    .frozen = is_handing_over() || is_held_up()};
    if (gate == std::exchange(gate_, gate)) return;
    group_.change_lanes([&](Lane& lane) { lane.set_gate(gate); });
}

void Primary::serve(Time now) {
    const bool had_rival =
        std::exchange(has_rival_, std::ranges::any_of(group_.peers, [](const Peer& peer) {
                          return !peer.silent && peer.status.role == Role::primary;
                      }));
    // It may be drawing traffic that it can only reset, so it hears from us at once.
    if (has_rival_ && !had_rival) group_.heartbeat_due = true;
    // Its last frames may have drawn the address away.
    if (had_rival && !has_rival_) group_.host.reclaim_address();

    const bool was_serving = std::exchange(
        serving_, gate_.open && !is_held_up() && group_.link.state() != LinkState::down);
    if (serving_ &&
        (!was_serving || had_rival != has_rival_ || (has_rival_ && now >= next_reclaim_))) {
        group_.claim.announce(now);
        next_reclaim_ = now + group_.config.heartbeat;
    }
    // It may have led while we could not hear it, and have stepped down before we did.
    if (std::exchange(group_.peer_appeared, false) && serving_ && was_serving) {
        group_.claim.announce(now);
        group_.host.reclaim_address();
    }
    if (serving_) {
        for (Frame& frame : group_.claim.due(now)) {
            if (group_.shard.placement.index == 0) group_.host.send_frame(0, std::move(frame));
        }
    }

    const bool was_protected =
        std::exchange(protected_, std::ranges::any_of(seats_, [&](const Seat& seat) {
                          const Peer* peer = group_.find(seat.offer.to);
                          return seat.stage == Stage::in_sync && peer != nullptr &&
                                 peer->status.link != LinkState::down;
                      }));
    if (protected_ && !was_protected) {
        group_.host.log("the replica is in sync: connections are protected");
    } else if (was_protected && !protected_ && any_seat(Stage::in_sync)) {
        group_.host.log("the replica has lost its data link: running unprotected");
    }
}

View Primary::plea() const {
    if (!any_seat(Stage::demoted))
        return view_.confirmed == view_.epoch ? view_ : View{view_.lineage};
    View next{view_.lineage, std::max(view_.epoch, group_.granted(view_.lineage).epoch) + 1,
              std::max(view_.confirmed, unused_grant_), group_.self()};
    for (const Seat& seat : seats_) {
        if (seat.is_voter() && seat.stage != Stage::demoted) next.voters.push_back(seat.offer.to);
    }
    return next;
}

void Primary::describe(Status& status) const {
    status.role = Role::primary;
    status.view = view_;
    status.settled = settled_;
    status.endorsed = endorsed_;
    status.served = served_ - served_before_;
    for (const Seat& seat : seats_) {
        if (seat.stage != Stage::demoted) status.offers.push_back(seat.offer);
    }
}

}  // namespace pawl::hatcp
