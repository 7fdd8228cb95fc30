#include "lib/hatcp/primary.hh"

#include <fmt/core.h>

namespace pawl::hatcp {
namespace {

constexpr size_t max_entry_frames = 256;
constexpr size_t snapshot_part_size = 256 << 10;
// Past this much held output and unsent log, input is dropped, and its senders slow down.
constexpr size_t max_backlog = 64 << 20;
// A replica that falls this far behind while it joins starts again.
constexpr size_t max_join_backlog = 1 << 30;
constexpr Duration rejoin_delay = 500ms;
// An idle log still ticks, to compare digests and to keep the replica's clock in step.
constexpr Duration idle_tick = 1s;

channel::Record make_record(RecordKind kind, const auto&... values) {
    Writer control;
    control(kind, values...);
    return {Slice::copy_of(control.bytes())};
}

}  // namespace

Primary::Primary(Group& group, std::unique_ptr<Shard> shard, Duration clock_offset, uint64_t epoch)
    : group_(group), shard_(std::move(shard)), clock_offset_(clock_offset), epoch_(epoch) {}

void Primary::add_frame(Slice frame, bool is_segment, Time now) {
    if (holding() && held_bytes_ + (log_ ? log_->backlog() : 0) > max_backlog) {
        ++group_.counters.backlog_drops;
        return;
    }
    if (is_segment) ++served_;
    pending_.frames.push_back(std::move(frame));
    if (pending_.frames.size() == max_entry_frames) execute(now);
}

bool Primary::has_input() const {
    return !pending_.frames.empty() || !pending_.commands.empty() || pending_.takeover;
}

Time Primary::tick_at() const {
    const Time due = shard_->next_deadline();
    return std::min(due == never ? never : due - clock_offset_,
                    log_ ? last_entry_ + idle_tick : never);
}

void Primary::poll(Time now) {
    settled_ =
        now + clock_offset_ >= Time(quiet_period) && shard_->stack().counters().accepted != 0;
    watch_replica(now);
    if (has_input() || tick_at() <= now) execute(now);
    if (log_) log_->transmit(now);
}

Time Primary::next_deadline() const {
    if (has_input()) return {};
    return std::min({tick_at(), give_up_at(), log_ ? log_->deadline() : never});
}

void Primary::execute(Time now) {
    pending_.time = now + clock_offset_;
    last_entry_ = now;
    ++group_.counters.entries;

    uint64_t position = UINT64_MAX;
    if (log_) {
        // Sent first, so that the round trip overlaps our own work.
        channel::Record record = make_record(RecordKind::entry, shard_->digest(), pending_.time,
                                             pending_.takeover, pending_.commands);
        record.bulk.swap(pending_.frames);
        position = log_->append(record);
        record.bulk.swap(pending_.frames);
        log_->transmit(now);
    }
    shard_->apply(pending_, &output_);
    pending_.frames.clear();
    pending_.commands.clear();
    pending_.takeover = false;

    for (Frame& frame : output_) {
        held_bytes_ += frame.data.size();
        held_.push_back({position, std::move(frame)});
    }
    output_.clear();
    if (!holding() || !group_.config.output_commit) release(UINT64_MAX);
}

void Primary::release(uint64_t position) {
    while (!held_.empty() && held_.front().position <= position) {
        held_bytes_ -= held_.front().frame.data.size();
        group_.host.send_frame(held_.pop_front().frame);
    }
}

void Primary::on_ack(const channel::Envelope& envelope, Bytes body, Time now) {
    if (!log_ || envelope.stream != stream_) return;
    log_->on_ack(envelope.sequence, body, now);
    release(log_->acknowledged());
    if (phase_ == Phase::protecting && log_->acknowledged() >= protect_position_) {
        enter(Phase::in_sync, now);
        ++group_.counters.joins;
        group_.host.log("the replica is in sync: connections are protected");
    }
}

void Primary::on_status(const Status& peer, bool may_join, Time now) {
    if (phase_ == Phase::absent) {
        if (!may_join || peer.role != Role::joining || now < next_offer_) return;
        stream_ = ++group_.last_stream;
        enter(Phase::offered, now);
    } else if (peer.stream != stream_) {
        if (phase_ != Phase::offered) drop_replica("it does not follow the log", now);
    } else if (peer.progress == Status::Progress::abandoned) {
        drop_replica("it has diverged", now);
    } else if (phase_ == Phase::offered) {
        start_stream(now);
    } else if (phase_ == Phase::loading && peer.progress == Status::Progress::loaded && log_ &&
               log_->backlog() < channel::window_bytes) {
        protect_position_ = log_->append(make_record(RecordKind::protect));
        enter(Phase::protecting, now);
    }
}

void Primary::start_stream(Time now) {
    auto& log = log_.emplace(group_.peer, group_.host, stream_, group_.config.log,
                             group_.config.timeout, group_.counters.sync_retransmits);
    Writer snapshot;
    shard_->save(snapshot);
    for_each_piece(snapshot.bytes(), snapshot_part_size, [&](Bytes part) {
        log.append(make_record(RecordKind::snapshot_part, Slice::copy_of(part)));
    });
    log.append(make_record(RecordKind::snapshot_end, now + clock_offset_));
    snapshot_size_ = log.backlog();
    enter(Phase::loading, now);
}

// When the replica's silence, or its failure to acknowledge, has lasted too long.
Time Primary::give_up_at() const {
    if (phase_ == Phase::absent) return never;
    const channel::Peer& peer = group_.peer;
    const Duration patience = holding() ? group_.config.timeout : join_patience;
    const Time silent = peer.silent_at() - group_.config.timeout + patience;
    Time owed = log_ ? log_->waiting_since() : never;
    if (phase_ == Phase::offered) owed = phase_since_;
    if (owed == never) return silent;
    return std::min(silent, std::max(owed, peer.listening_since()) + patience);
}

void Primary::watch_replica(Time now) {
    if (phase_ == Phase::loading && log_ && log_->backlog() > snapshot_size_ + max_join_backlog) {
        return drop_replica("it cannot keep up", now);
    }
    if (now < give_up_at()) return;
    if (!holding() || now >= group_.peer.silent_at()) return drop_replica("it is silent", now);
    // It may be about to take over, so nothing leaves until it has stepped down or gone silent.
    log_.reset();
    enter(Phase::demoting, now);
}

void Primary::drop_replica(std::string_view why, Time now) {
    if (phase_ == Phase::absent) return;
    if (holding()) {
        ++epoch_;
        served_ = 0;
        ++group_.counters.replicas_lost;
        group_.host.log(
            fmt::format("lost the replica, as {}: running unprotected in epoch {}", why, epoch_));
    } else {
        ++group_.counters.joins_failed;
        group_.host.log(fmt::format("the peer failed to join, as {}: still unprotected", why));
    }
    log_.reset();
    enter(Phase::absent, now);
    next_offer_ = now + rejoin_delay;
    release(UINT64_MAX);
}

void Primary::enter(Phase phase, Time now) {
    phase_ = phase;
    phase_since_ = now;
    group_.status_changed = true;
}

void Primary::describe(Status& status) const {
    status.role = Role::primary;
    status.epoch = epoch_;
    status.settled = settled_;
    status.served = served_;
    status.stream = phase_ == Phase::absent || phase_ == Phase::demoting ? 0 : stream_;
}

}  // namespace pawl::hatcp
