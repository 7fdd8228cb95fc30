// How a node goes from one epoch to the next.

#include <fmt/format.h>

#include "lib/ftc/node.hh"

namespace pawl::ftc {
namespace {

constexpr uint8_t snapshot_version = 1;
// The prefix of a group that starts empty. It sets no limit on what other groups may keep.
constexpr Stamp no_history = max_stamp;

// As pawlctl shows it: a counter, and the random bits below it.
std::string epoch_text(Epoch epoch) {
    return fmt::format("{}.{:06x}", epoch >> 24, epoch & 0xffffff);
}

}  // namespace

Report Node::report() {
    const std::lock_guard lock(mutex_);
    return make_report();
}

Report Node::fence(Epoch epoch) {
    const std::lock_guard lock(mutex_);
    if (epoch <= epoch_) throw Refusal(fmt::format("it has seen epoch {} already", epoch_));
    stop();
    epoch_ = epoch;
    phase_ = Phase::fenced;
    config_.log(fmt::format("fenced for epoch {}", epoch_text(epoch)));
    return make_report();
}

std::vector<Fetch> Node::configure(Epoch epoch, const Roster& roster) {
    const std::lock_guard lock(mutex_);
    expect(epoch, Phase::fenced);
    const auto is_fenced = [&](const Report& node) { return node.fenced_for == epoch; };
    if (!std::ranges::all_of(roster.ring, is_fenced) ||
        !std::ranges::all_of(roster.donors, is_fenced)) {
        throw Refusal("a report is not from this epoch's fence");
    }
    const Plan plan(roster);
    const std::optional<Post> post = find_post(roster);

    keep_state(plan);
    post_ = post;
    is_donor_ = !post;
    configured_ = epoch;
    keepers_ = plan.keepers;
    if (!plan.lost.empty() && !plan.is_first_start) {
        config_.log(fmt::format("the state of middlebox {} is LOST", fmt::join(plan.lost, ", ")));
    }

    std::vector<Fetch> fetches;
    for (unsigned group = 0; post && group < config_.shape.middleboxes; ++group) {
        if (!config_.shape.holds(post->position, group) || replicas_[group]) continue;
        if (std::ranges::count(plan.lost, group) == 0) {
            fetches.push_back({group, plan.sources(post->position, group)});
        } else {
            add_replica(group, std::make_shared<state::Store>(store_seed_), no_history);
        }
    }
    note_if_ready();
    return fetches;
}

void Node::retire(Epoch epoch) {
    const std::lock_guard lock(mutex_);
    expect(epoch, Phase::ready);
    if (!is_donor_) throw Refusal("it is part of the ring, and no donor");
    forget_state();
    phase_ = Phase::spare;
    config_.log("retired, and now a spare");
}

void Node::resume(Epoch epoch, Time now) {
    const std::lock_guard lock(mutex_);
    expect(epoch, Phase::ready);
    if (!post_) throw Refusal("it is a donor, and has no position");
    renumber(epoch);
    with_all_seats([&, &post = *post_] {
        Ring& ring = ring_.emplace(post, replicas_, now);
        repair_.emplace(ring, now);
        for (unsigned thread = 0; thread < seats_.size(); ++thread) {
            Seat& seat = seats_[thread];
            seat.worker.emplace(ring, thread, seat.transaction, seat.counters);
        }
    });
    phase_ = Phase::running;
    wake_by(now);
    config_.log(
        fmt::format("running at position {} in epoch {}, unprotected until the ring is whole",
                    post_->position, epoch_text(epoch)));
}

bool Node::save_partition(Epoch epoch, unsigned group, size_t partition, Writer& out) {
    const std::lock_guard lock(mutex_);
    if (epoch == epoch_ && phase_ == Phase::fenced) return false;
    expect(epoch, phase_ == Phase::fetching ? Phase::fetching : Phase::ready);
    if (group >= replicas_.size() || !replicas_[group] || partition >= state::partition_count) {
        throw Refusal("it has no such state");
    }
    out(snapshot_version, static_cast<uint32_t>(partition), replicas_[group]->extent().prefix);
    replicas_[group]->store()->save_partition(partition, out);
    return true;
}

void Node::Download::add(Bytes partition) {
    Reader in(partition);
    if (in.read<uint8_t>() != snapshot_version)
        throw DecodeError("the snapshot is another version");
    if (in.read<uint32_t>() != partitions_ || is_complete()) {
        throw DecodeError("a partition is out of order");
    }
    in(prefix_);
    store_->restore_partition(partitions_, in);
    in.expect_end();
    ++partitions_;
}

void Node::install(Epoch epoch, unsigned group, Download download) {
    const std::lock_guard lock(mutex_);
    expect(epoch, Phase::fetching);
    if (!download.is_complete() || !post_ || !config_.shape.holds(post_->position, group)) {
        throw Refusal("the download is incomplete, or not for this node");
    }
    add_replica(group, std::move(download.store_), download.prefix_);
    note_if_ready();
}

void Node::expect(Epoch epoch, Phase phase) const {
    if (epoch != epoch_) throw Refusal(fmt::format("it is at epoch {}, not {}", epoch_, epoch));
    if (phase != phase_) {
        throw Refusal(fmt::format("it is {}, not {}", to_string(phase_), to_string(phase)));
    }
}

Report Node::make_report() {
    Report report{.incarnation = config_.incarnation,
                  .control = config_.control,
                  .mac = config_.mac,
                  .shape = config_.shape,
                  .middleboxes = config_.middleboxes,
                  .fenced_for = phase_ == Phase::fenced ? epoch_ : 0,
                  .configured = configured_,
                  .keepers = keepers_,
                  .is_donor = is_donor_,
                  .numbering = numbering_,
                  .prefixes = {}};
    for (size_t group = 0; group < replicas_.size(); ++group) {
        if (replicas_[group]) report.prefixes[group] = replicas_[group]->extent().prefix;
    }
    return report;
}

// Nothing for a donor.
std::optional<Post> Node::find_post(const Roster& roster) const {
    const auto is_self = [&](const Report& node) {
        return node.incarnation == config_.incarnation;
    };
    if (std::ranges::any_of(roster.donors, is_self)) return std::nullopt;
    const auto self = std::ranges::find_if(roster.ring, is_self);
    if (self == roster.ring.end() || self->shape != config_.shape) {
        throw Refusal("its own report is missing");
    }
    const auto position = static_cast<unsigned>(self - roster.ring.begin());
    return Post{.shape = config_.shape,
                .epoch = epoch_,
                .position = position,
                .self = config_.mac,
                .previous = roster.ring[config_.shape.before(position)].mac,
                .next = roster.ring[config_.shape.after(position)].mac,
                .seed = frame_seed_};
}

void Node::keep_state(const Plan& plan) {
    if (!plan.keeps(config_.incarnation)) forget_state();
    if (numbering_ != plan.numbering) renumber(plan.numbering);
    size_t discarded = 0;
    for (const auto& replica : replicas_) discarded += replica ? replica->roll_back(plan.limit) : 0;
    take_turn(0).counters().logs_discarded += discarded;
}

void Node::renumber(Epoch epoch) {
    for (const auto& replica : replicas_) {
        if (replica) replica->renumber();
    }
    numbering_ = epoch;
}

void Node::add_replica(unsigned group, std::shared_ptr<state::Store> store, Stamp prefix) {
    replicas_[group] =
        std::make_unique<Replica>(group, config_.shape.middleboxes, std::move(store), prefix);
}

void Node::note_if_ready() {
    phase_ = Phase::ready;
    for (unsigned group = 0; post_ && group < config_.shape.middleboxes; ++group) {
        if (config_.shape.holds(post_->position, group) && !replicas_[group]) {
            phase_ = Phase::fetching;
        }
    }
}

void Node::stop() {
    if (!ring_) return;
    with_all_seats([&] {
        publish_lease(Time::min());
        for (Seat& seat : seats_) seat.worker.reset();
        repair_.reset();
        ring_.reset();
        ++run_;
    });
    was_confirmed_ = false;
}

void Node::forget_state() {
    replicas_ = {};
    post_.reset();
}

}  // namespace pawl::ftc
