#include "lib/hatcp/follower.hh"

// How replicas replace a primary. Output has waited for all of them, so each holds every entry that
// was acknowledged to the outside. The ranking only keeps them from all standing at once.

namespace pawl::hatcp {
namespace {

// How long a better-ranked replica may take, before the next one stands.
constexpr int patience_timeouts = 4;

}  // namespace

std::optional<Follower::Promotion> Follower::elect(Time now) {
    proposal_.reset();
    const std::string_view trouble = leader_trouble(now);
    const View granted = group_.granted(view_.lineage);
    if (granted.leader == group_.self() && granted.epoch > view_.epoch) {
        // Even if the leader is back: the witness will grant it nothing more.
        return Promotion{
            Promotion::Kind::takeover,
            {view_.lineage, granted.epoch, view_.confirmed, group_.self(), granted.voters},
            trouble.empty() ? "the primary was silent" : trouble};
    }
    if (granted.epoch > view_.confirmed && !granted.includes(group_.self())) {
        resign(has_appointed_ ? "" : "the witness has granted an epoch without this replica", now);
        return std::nullopt;
    }
    if (trouble.empty()) {
        orphaned_at_ = never;
        return std::nullopt;
    }
    if (is_superseded()) {
        resign("another primary serves the address without this replica", now);
        return std::nullopt;
    }

    if (orphaned_at_ == never) {
        orphaned_at_ = now;
        entries_when_orphaned_ = entries_;
    }
    if (granted.epoch > std::max(view_.epoch, rival_grant_)) {
        rival_grant_ = granted.epoch;
        successor_due_ = now + 2 * group_.config.timeout;
    }
    // After a pause, what it knows of the others is out of date.
    if (group_.link.state() != LinkState::up || now < group_.roster.excused_until() ||
        now < successor_due_ || must_defer(now)) {
        return std::nullopt;
    }
    if (!group_.witness) return Promotion{Promotion::Kind::takeover, propose(), trouble};
    proposal_ = propose();
    proposal_->epoch = std::max(proposal_->epoch, granted.epoch + 1);
    return std::nullopt;
}

// Empty while there is none.
std::string_view Follower::leader_trouble(Time now) const {
    const Peer* leader = group_.find(view_.leader);
    if (leader == nullptr) return "the primary has restarted";
    if (leader->silent) return "the primary is silent";
    const Status& said = leader->status;
    if (said.role == Role::primary && said.view.lineage == view_.lineage) {
        return said.link == LinkState::down ? "the primary has lost its data link" : "";
    }
    if (offer_.stream != 0) return "the primary has stepped down";
    // One that holds our snapshot has no voter to stop it, and could begin just as we do.
    const bool about_to = said.role == Role::joining && said.view.leader == group_.self() &&
                          said.progress == Status::Progress::loaded;
    return about_to || now < successor_due_ ? "" : "the appointed node has not taken over";
}

// Whether our leader has given way to a primary that we hear, or that one has long since replaced
// our lineage, and so has reset its connections.
bool Follower::is_superseded() const {
    const Peer* leader = group_.find_audible(view_.leader);
    const bool gave_way = leader != nullptr && leader->status.role == Role::joining;
    return std::ranges::any_of(group_.peers, [&](const Peer& peer) {
        const Status& said = peer.status;
        return !peer.silent && said.role == Role::primary &&
               (gave_way || (said.settled && said.view.lineage != view_.lineage));
    });
}

bool Follower::is_fellow(const Peer& peer) const {
    return !peer.silent && peer.status.role == Role::replica &&
           peer.status.view.lineage == view_.lineage;
}

bool Follower::must_defer(Time now) const {
    const bool patient = now < orphaned_at_ + patience_timeouts * group_.config.timeout;
    const auto own_rank =
        std::tuple(view_.epoch, entries_when_orphaned_, group_.priority, group_.self());
    return std::ranges::any_of(group_.peers, [&](const Peer& peer) {
        const Status& said = peer.status;
        if (!is_fellow(peer) || said.view.epoch < view_.epoch || said.link == LinkState::down) {
            return false;
        }
        // One that still hears the leader shows that the fault is ours.
        if (!said.orphaned) return true;
        return patient && std::tuple(said.view.epoch, said.entries, said.priority,
                                     peer.incarnation) > own_rank;
    });
}

View Follower::propose() const {
    View latest = view_;
    for (const Peer& peer : group_.peers) {
        if (is_fellow(peer) && peer.status.view.epoch > latest.epoch) latest = peer.status.view;
    }
    View next{view_.lineage, latest.epoch + 1, view_.confirmed, group_.self()};
    for (const Peer& peer : group_.peers) {
        // One that joined in the latest epoch may not be in our copy of its view.
        const bool is_current =
            latest.includes(peer.incarnation) ||
            (peer.status.view.epoch == latest.epoch && peer.status.view.leader == latest.leader &&
             peer.status.view.includes(peer.incarnation));
        if (is_fellow(peer) && is_current && peer.linked && group_.mismatch(peer.status).empty() &&
            next.voters.size() < max_replicas) {
            next.voters.push_back(peer.incarnation);
        }
    }
    return next;
}

}  // namespace pawl::hatcp
