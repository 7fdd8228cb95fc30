#include <fmt/core.h>

#include "lib/hatcp/primary.hh"

// How a peer becomes a voter, and how it stops being one.

namespace pawl::hatcp {
namespace {

using Progress = Status::Progress;

// Nothing waits for a joining node, so it may stall for much longer than a timeout.
constexpr Duration join_patience = 2s;
constexpr Duration rejoin_delay = 500ms;

// As a replica.
std::pair<bool, uint16_t> worth(const Peer* peer) {
    if (peer == nullptr) return {};
    return {peer->status.link != LinkState::down, peer->status.priority};
}

}  // namespace

bool Primary::reads(const Peer& peer, const Seat& seat) const {
    return peer.status.view.leader == group_.self() && peer.status.stream == seat.offer.stream;
}

bool Primary::has_entered(const Peer& peer) const {
    const Status& said = peer.status;
    return said.view.leader == group_.self() && said.view.epoch == view_.epoch &&
           !said.has_abandoned();
}

bool Primary::any_seat(Stage stage) const {
    return std::ranges::find(seats_, stage, &Seat::stage) != seats_.end();
}

Primary::Seat* Primary::seat_of(Incarnation peer) {
    const auto found =
        std::ranges::find_if(seats_, [&](const Seat& seat) { return seat.offer.to == peer; });
    return found == seats_.end() ? nullptr : &*found;
}

// One at a time, since a shard takes one snapshot at a time.
void Primary::invite(Time now) {
    if (seats_.size() == max_replicas || !std::ranges::all_of(seats_, &Seat::is_voter)) return;
    const Peer* best = nullptr;
    for (const Peer& peer : group_.peers) {
        if (!peer.linked || peer.status.role != Role::joining || now < peer.next_offer ||
            peer.status.is_barred_from(view_) || !group_.mismatch(peer.status).empty() ||
            seat_of(peer.incarnation) != nullptr) {
            continue;
        }
        if (best == nullptr || worth(&peer) > worth(best)) best = &peer;
    }
    if (best == nullptr) return;
    // A better peer joins before the one that it replaces is let go.
    if (seats_.size() < group_.config.replicas ||
        (!seats_.empty() && worth(best) > worth(group_.find(least_wanted()->offer.to)))) {
        offer(*best, Offer::Kind::snapshot, now);
    }
}

Primary::Seat* Primary::least_wanted() {
    return &*std::ranges::min_element(
        seats_, {}, [&](const Seat& seat) { return worth(group_.find(seat.offer.to)); });
}

void Primary::retire_surplus() {
    const auto in_sync = [](const Seat& seat) { return seat.stage == Stage::in_sync; };
    if (seats_.size() <= group_.config.replicas || !std::ranges::all_of(seats_, in_sync)) return;
    demote(*least_wanted(), "a better one has joined");
}

void Primary::demote(Seat& seat, std::string_view why) {
    seat.trouble = why;
    seat.stage = Stage::demoted;
    group_.change_lanes([&](Lane& lane) { lane.stop_feed(seat.offer.to); });
}

void Primary::offer(const Peer& peer, Offer::Kind kind, Time now) {
    const uint32_t stream = ++group_.last_stream;
    seats_.push_back({{peer.incarnation, stream, kind}, Stage::offered, now, peer.label()});
    group_.change_lanes([&](Lane& lane) { lane.add_feed(peer.route(stream)); });
}

void Primary::unseat(Incarnation peer, std::string_view why, Time now) {
    if (peer == successor_) fail_switchover(fmt::format("the peer is out, as {}", why));
    group_.change_lanes([&](Lane& lane) { lane.remove_feed(peer); });
    std::erase_if(seats_, [&](const Seat& seat) { return seat.offer.to == peer; });
    if (Peer* known = group_.find(peer)) known->next_offer = now + rejoin_delay;
}

void Primary::watch_joiners(Time now) {
    const auto joiner = std::ranges::find(seats_, false, &Seat::is_voter);
    if (joiner == seats_.end()) return;
    const std::string trouble = advance_joiner(*joiner, now);
    if (trouble.empty()) return;
    if (joiner->offer.kind == Offer::Kind::snapshot) {
        ++group_.counters.joins_failed;
        group_.host.log(fmt::format("the peer failed to join, as {}{}", trouble,
                                    view_.voters.empty() ? ": still unprotected" : ""));
    }
    unseat(joiner->offer.to, trouble, now);
}

// Returns why it has failed, if it has.
std::string Primary::advance_joiner(Seat& seat, Time now) {
    const Peer* peer = group_.find(seat.offer.to);
    if (peer == nullptr) return "it has restarted";
    if (!peer->address) return "it is no longer in PEER";
    const bool is_handover = seat.offer.kind == Offer::Kind::handover;
    if (peer->silent && (is_handover || now - peer->last_heard >= join_patience)) {
        return "it is silent";
    }
    const Status& said = peer->status;
    if (!reads(*peer, seat)) {
        const bool waiting = seat.stage == Stage::offered && now - seat.since < join_patience;
        return waiting ? "" : "it does not follow the log";
    }
    if (said.progress == Progress::barred) return "it cannot replay the log";
    if (said.has_abandoned()) {
        if (said.problem.empty()) return "it has given up";
        return fmt::format("it {}: {}", is_handover ? "cannot take the snapshot" : "has diverged",
                           said.problem);
    }
    if (seat.report.owed_for >= join_patience) return "it does not acknowledge";
    if (seat.report.backlog > max_join_backlog) return "it cannot keep up";

    if (seat.stage == Stage::offered) {
        seat.stage = Stage::loading;
        group_.change_lanes([&](Lane& lane) { lane.start_feed(seat.offer.to); });
    } else if (!is_handover && !is_handing_over() && said.progress == Progress::loaded &&
               seat.report.may_vote && !any_seat(Stage::demoted) &&
               // The witness will believe that it is in sync only if it knows this epoch as
               // confirmed.
               view_.confirmed == view_.epoch && said.view.confirmed == view_.epoch) {
        seat.stage = Stage::protecting;
        seat.since = now;
        view_.voters.push_back(seat.offer.to);
        group_.change_lanes([&](Lane& lane) { lane.make_voter(seat.offer.to); });
    }
    return {};
}

void Primary::watch_voter(Seat& seat, Time now) {
    if (seat.stage == Stage::demoted) return;
    if (const std::string_view trouble = voter_trouble(seat, now); !trouble.empty()) {
        demote(seat, trouble);
    } else if (seat.stage == Stage::protecting && seat.report.voting) {
        seat.stage = Stage::in_sync;
        ++group_.counters.joins;
    } else if (seat.stage == Stage::resuming && reads(*group_.find(seat.offer.to), seat)) {
        seat.stage = Stage::in_sync;
        group_.change_lanes([&](Lane& lane) { lane.start_feed(seat.offer.to); });
    }
}

std::string_view Primary::voter_trouble(const Seat& seat, Time now) const {
    const Peer* peer = group_.find(seat.offer.to);
    if (peer == nullptr) return "it has restarted";
    if (peer->silent) return "it is silent";
    if (!peer->address) return "it is no longer in PEER";
    const Status& said = peer->status;
    if (said.progress == Progress::barred) return "it cannot replay the log";
    if (said.has_abandoned() && !said.problem.empty()) return "it has diverged";
    if (said.has_abandoned() || (said.role == Role::joining && !reads(*peer, seat))) {
        return "it does not follow the log";
    }
    // After a pause, or with our own link in doubt, it may be we who do not hear.
    if (now < group_.roster.excused_until()) return {};
    const Duration timeout = group_.config.timeout;
    if (seat.report.owed_for >= timeout) return "it does not acknowledge";
    const bool behind = seat.stage == Stage::resuming || !has_entered(*peer);
    return behind && now - view_since_ >= 2 * timeout ? "it does not follow the log" : "";
}

// It has thrown away our log, or else that of the leader before us, and has not led since.
bool Primary::has_given_up(const Seat& seat) const {
    const Peer* peer = group_.find(seat.offer.to);
    if (peer == nullptr || !peer->status.has_abandoned()) return false;
    const View& last = peer->status.view;
    return reads(*peer, seat) || (last.lineage == view_.lineage && last.epoch < view_.began);
}

// Whether a demoted voter can no longer take over, short of the witness's word.
bool Primary::may_drop(const Seat& seat) const {
    if (has_given_up(seat)) return true;
    // Anything less leaves open that it has led an epoch since.
    if (group_.witness) return false;
    const Peer* peer = group_.find(seat.offer.to);
    if (peer == nullptr || peer->silent) return true;
    const Status& said = peer->status;
    if (said.role == Role::joining && !reads(*peer, seat)) return true;
    // With its link down it does not stand, and when the link is back it hears us first.
    if (said.role != Role::primary && said.link == LinkState::down) return true;
    // It defers to a voter that hears us, and learns from that one that it is out.
    return said.role != Role::primary && any_seat(Stage::in_sync);
}

void Primary::drop_voters(Time now) {
    const View granted = group_.granted(view_.lineage);
    const bool is_granted = granted.leader == group_.self() && granted.epoch > view_.epoch;
    std::vector<Seat> dropped;
    for (const Seat& seat : seats_) {
        // Voters that were cut off together go in one epoch, or this side would outrank theirs.
        const Peer* peer = group_.find_audible(seat.offer.to);
        const bool fading = seat.is_voter() && peer != nullptr &&
                            now - peer->last_heard > group_.config.timeout / 2;
        if (!is_granted && (seat.stage == Stage::demoted ? !may_drop(seat) : fading)) return;
        if (is_granted ? seat.is_voter() && !granted.includes(seat.offer.to)
                       : seat.stage == Stage::demoted) {
            dropped.push_back(seat);
        }
    }
    if (dropped.empty() && !is_granted) return;

    view_.epoch = is_granted ? granted.epoch : std::max(view_.epoch, unused_grant_) + 1;
    view_since_ = now;
    set_gate();  // Before any lane forgets a voter.
    for (const Seat& seat : dropped) {
        const std::string_view why =
            seat.trouble.empty() ? "the witness has left it out" : seat.trouble;
        std::erase(view_.voters, seat.offer.to);
        unseat(seat.offer.to, why, now);
        ++group_.counters.replicas_lost;
        const std::string_view outcome = !view_.voters.empty()  ? "going on"
                                         : group_.config.strict ? "unprotected, and so stopped,"
                                                                : "running unprotected";
        group_.host.log(fmt::format("lost the replica {}, as {}: {} in epoch {}", seat.label, why,
                                    outcome, view_.epoch));
    }
}

}  // namespace pawl::hatcp
