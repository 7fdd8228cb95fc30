#include "lib/hatcp/follower.hh"

#include <fmt/core.h>

// Following a log. The election is in follower_election.cc.

namespace pawl::hatcp {
namespace {

using Kind = Follower::Promotion::Kind;

constexpr size_t max_problem = 110;  // A heartbeat must fit the smallest MTU.
constexpr int successor_timeouts = 4;
// A switch that mirrors gives the new primary the frames by itself.
constexpr Duration mirrored_forwarding = 10ms;

}  // namespace

Follower::Follower(Group& group, uint64_t lineage, View view, Time now)
    : group_(group),
      own_lineage_(lineage),
      view_(std::move(view)),
      loaded_(true),
      in_sync_(true),
      successor_due_(now + successor_timeouts * group.config.timeout),
      has_appointed_(true) {}

Follower::Follower(Group& group, uint64_t lineage, View view, const Lane::Failure& failure)
    : group_(group),
      own_lineage_(lineage),
      view_(std::move(view)),
      abandoned_(true),
      barred_(true),
      problem_(failure.why.substr(0, max_problem)) {}

void Follower::listen(Time now) {
    if (!in_sync_ && (offer_.stream == 0 || abandoned_)) return;
    bool in_sync = true;
    Lane::Failure failure;
    loaded_ = true;
    entries_ = 0;
    group_.look_at_lanes([&](Lane& lane) {
        const Lane::AsReader reader = lane.as_reader();
        if (reader.log != nullptr) {
            group_.roster.heard(reader.log->stream().route().peer,
                                reader.log->stream().last_heard());
        }
        if (failure.why.empty()) failure = lane.failure();
        loaded_ &= reader.loaded;
        in_sync &= reader.in_sync;
        entries_ += reader.last_index;
    });
    if (!failure.why.empty()) {
        const bool refused = offer_.kind == Offer::Kind::handover;
        if (!refused) ++group_.counters.divergences;
        barred_ = failure.is_final;
        group_.host.log(
            refused ? fmt::format("cannot take the primary's snapshot: {}", failure.why)
            : barred_
                ? fmt::format("this replica has diverged ({}), and will never take over",
                              failure.why)
                : fmt::format("this replica has diverged ({}), and will join again", failure.why));
        resign("", now);
        problem_ = failure.why.substr(0, max_problem);
    } else if (in_sync && !std::exchange(in_sync_, true)) {
        ++group_.counters.joins;
        group_.host.log(fmt::format("in sync: now the replica in epoch {}", view_.epoch));
    }
}

std::optional<Follower::Promotion> Follower::poll(Time now) {
    if (in_sync_) {
        if (auto appointment = track_views(now)) return appointment;
    }
    return in_sync_ ? elect(now) : join(now);
}

Time Follower::next_deadline() const {
    // The heartbeats bring a poll often enough for all else.
    return in_sync_ || barred_ || proposal_ || appointment_ ? never : group_.claim.next_deadline();
}

std::optional<Follower::Promotion> Follower::join(Time now) {
    proposal_.reset();
    if (offer_.stream != 0 && !abandoned_ && !appointment_) track_offer(now);
    if (appointment_) return accept_appointment(*appointment_, now);
    for (Peer& peer : group_.peers) {
        const Offer* offer = peer.status.offer_to(group_.self());
        if ((offer_.stream == 0 || abandoned_) && !peer.silent && peer.address &&
            offer != nullptr && offer->kind != Offer::Kind::resume &&
            offer->stream > peer.last_stream_taken &&
            (!barred_ || peer.status.view.lineage != view_.lineage)) {
            take(peer, *offer);
        }
    }
    // An empty server at the address would hide that the state has been lost.
    return barred_ ? std::nullopt : start_if_vacant(now);
}

void Follower::track_offer(Time now) {
    const Peer* leader = group_.find(view_.leader);
    if (leader == nullptr) return resign("", now);
    const Status& said = leader->status;
    const Offer* offer = said.offer_to(group_.self());
    if (offer_.kind == Offer::Kind::handover && loaded_ && said.view.leader == group_.self()) {
        appointment_ = said.view;
    } else if (!leader->silent && offer != nullptr && offer->stream == offer_.stream) {
        view_ = said.view;
    } else {
        resign("", now);
    }
}

// From here on the snapshot may be the only copy, whatever becomes of the node that sent it.
std::optional<Follower::Promotion> Follower::accept_appointment(View view, Time now) {
    const View granted = group_.granted(view.lineage);
    const bool overtaken = (granted.epoch >= view.epoch && granted.leader != group_.self()) ||
                           std::ranges::any_of(group_.peers, [&](const Peer& peer) {
                               const View& led = peer.status.view;
                               return peer.status.role == Role::primary &&
                                      led.lineage == view.lineage && led.epoch >= view.epoch;
                           });
    if (overtaken) {
        group_.host.log("the handover to this node has been taken back");
        resign("", now);
        return std::nullopt;
    }
    // After a pause, we may have yet to hear that.
    if (!group_.witness && now < group_.roster.excused_until()) return std::nullopt;
    return once_granted({Kind::switchover, std::move(view)});
}

std::optional<Follower::Promotion> Follower::start_if_vacant(Time now) {
    for (const Peer& peer : group_.peers) {
        // Of several empty nodes, only one starts.
        const bool goes_first = peer.status.progress != Status::Progress::barred &&
                                std::pair(peer.status.priority, peer.incarnation) >
                                    std::pair(group_.priority, group_.self());
        if (!peer.silent && (peer.status.role != Role::joining || goes_first)) {
            group_.claim.probe_from(now + group_.config.timeout);
        }
    }
    for (Frame& probe : group_.claim.due(now)) {
        // In a cluster, the other groups answer for the address.
        if (!group_.shard.clustered) group_.host.send_frame(0, std::move(probe));
    }
    if (!group_.claim.is_free(now)) return std::nullopt;
    // The first epoch, and not yet settled, so that it loses to any node that has been serving.
    return once_granted({Kind::empty_start, {own_lineage_, 1, 0, group_.self()}});
}

std::optional<Follower::Promotion> Follower::once_granted(Promotion promotion) {
    if (!group_.witness) return promotion;
    const View granted = group_.granted(promotion.view.lineage);
    if (granted.leader == group_.self() && granted.epoch == promotion.view.epoch) return promotion;
    proposal_ = promotion.view;
    return std::nullopt;
}

void Follower::take(Peer& leader, const Offer& offer) {
    view_ = leader.status.view;
    offer_ = offer;
    leader.last_stream_taken = offer.stream;
    loaded_ = in_sync_;
    abandoned_ = barred_ = false;
    problem_.clear();
    group_.change_lanes([&](Lane& lane) { lane.follow(leader.route(offer.stream)); });
}

std::optional<Follower::Promotion> Follower::track_views(Time now) {
    for (Peer& peer : group_.peers) {
        const Status& said = peer.status;
        if (!in_sync_ || peer.silent || said.role == Role::joining ||
            said.view.lineage != view_.lineage) {
            continue;
        }
        const bool is_leader = peer.incarnation == view_.leader;
        const bool still_leads =
            is_leader && said.role == Role::primary && said.view.epoch == view_.epoch;
        if (!still_leads && !said.view.supersedes(view_)) continue;
        if (said.role == Role::primary) {
            track_primary(peer, now);
        } else if (!said.view.includes(group_.self())) {
            resign("the group has gone on without this replica", now);
        } else if (is_leader && said.view.leader == group_.self()) {
            // Every voter must enter the new epoch before output leaves, so no witness is needed.
            return Promotion{Kind::switchover, said.view};
        } else if (is_leader) {
            view_ = said.view;
            offer_ = {};
            successor_due_ = now + successor_timeouts * group_.config.timeout;
        }
    }
    return std::nullopt;
}

void Follower::track_primary(Peer& primary, Time now) {
    const bool handed_over = has_appointed_ && primary.incarnation == view_.leader;
    if (std::exchange(has_appointed_, false)) {
        group_.switchover = handed_over ? "done" : "failed: another node has taken over";
        if (group_.config.snoop) {
            group_.change_shards(
                [&](ShardLane& lane) { lane.stop_forwarding_at(now + mirrored_forwarding); });
        }
    }
    successor_due_ = {};
    // Having entered an epoch, it takes no entries of an older one, nor of another in the same.
    const bool may_follow =
        primary.incarnation == view_.leader || primary.status.view.epoch > view_.epoch;
    const Offer* offer = may_follow ? primary.status.offer_to(group_.self()) : nullptr;
    if (offer != nullptr && primary.incarnation == view_.leader && offer->stream == offer_.stream) {
        view_ = primary.status.view;
    } else if (offer != nullptr && offer->kind == Offer::Kind::resume && primary.address &&
               offer->stream > primary.last_stream_taken) {
        take(primary, *offer);
    } else {
        resign(handed_over ? "" : "the primary has gone on without this replica", now);
    }
}

// The view and the offer stay in our status, for the leader to see what became of them.
void Follower::resign(std::string_view why, Time now) {
    if (!why.empty()) {
        ++group_.counters.demotions;
        group_.host.log(fmt::format("{}, which will join again", why));
    }
    if (std::exchange(has_appointed_, false)) {
        const bool succeeded =
            group_.witness && group_.granted(view_.lineage).leader == view_.leader;
        group_.switchover = succeeded ? "done" : "failed: another node has taken over";
    }
    group_.change_lanes([](Lane& lane) { lane.wipe(); });
    group_.claim.probe_from(now + group_.config.timeout);
    in_sync_ = loaded_ = false;
    abandoned_ = true;
    orphaned_at_ = never;
    successor_due_ = {};
    proposal_.reset();
    appointment_.reset();
}

void Follower::describe(Status& status) const {
    status.role = in_sync_ ? Role::replica : Role::joining;
    status.view = view_;
    status.stream = offer_.stream;
    if (loaded_) status.progress = Status::Progress::loaded;
    if (abandoned_) status.progress = Status::Progress::abandoned;
    if (barred_) status.progress = Status::Progress::barred;
    status.problem = problem_;
    status.orphaned = orphaned_at_ != never;
    if (status.orphaned) status.entries = entries_when_orphaned_;
}

}  // namespace pawl::hatcp
