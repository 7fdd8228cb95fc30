#include "lib/hatcp/follower.hh"

#include <fmt/core.h>

namespace pawl::hatcp {

void Follower::on_log(const channel::Envelope& envelope, Bytes body) {
    if (stream_ == 0 || envelope.stream != stream_ || abandoned_) return;
    try {
        log_.receive(envelope.sequence, body);
    } catch (const DecodeError& error) {
        abandon(error.what());
    }
}

void Follower::poll(Time now) {
    if (abandoned_) return;
    log_.acknowledge(group_.peer, group_.host);
    try {
        for (channel::Record& record : log_.take_records()) execute(record, now);
    } catch (const DecodeError& error) {
        abandon(error.what());
    }
}

void Follower::execute(channel::Record& record, Time now) {
    Reader control(record.control.bytes());
    const auto kind = control.read<RecordKind>();
    if (shard_ && kind == RecordKind::entry) {
        if (control.read<uint64_t>() != shard_->digest()) {
            throw DecodeError("its digest differs from the primary's");
        }
        Entry entry{.frames = std::move(record.bulk)};
        control(entry.time, entry.takeover, entry.commands);
        clock_offset_ = entry.time - now;
        shard_->apply(entry, nullptr);
        ++group_.counters.entries;
    } else if (shard_ && kind == RecordKind::protect) {
        in_sync_ = group_.status_changed = true;
        ++group_.counters.joins;
        group_.host.log(fmt::format("in sync: now the replica in epoch {}", epoch_));
    } else if (!shard_ && kind == RecordKind::snapshot_part) {
        const auto part = control.read<Slice>();
        snapshot_.insert(snapshot_.end(), part.bytes().begin(), part.bytes().end());
    } else if (!shard_ && kind == RecordKind::snapshot_end) {
        clock_offset_ = control.read<Time>() - now;
        shard_ = std::make_unique<Shard>(group_.shard, Bytes(std::exchange(snapshot_, {})));
        group_.status_changed = true;
    } else {
        throw DecodeError("a record is out of place");
    }
}

void Follower::abandon(std::string_view why) {
    ++group_.counters.divergences;
    group_.host.log(fmt::format("this replica has diverged ({}), and will join again", why));
    shard_.reset();
    in_sync_ = false;
    abandoned_ = group_.status_changed = true;
}

void Follower::describe(Status& status) const {
    status.role = in_sync_ ? Role::replica : Role::joining;
    status.epoch = epoch_;
    status.stream = stream_;
    if (shard_) status.progress = Status::Progress::loaded;
    if (abandoned_) status.progress = Status::Progress::abandoned;
}

}  // namespace pawl::hatcp
