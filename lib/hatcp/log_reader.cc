#include "lib/hatcp/log_reader.hh"

#include "lib/base/plausible_time.hh"

namespace pawl::hatcp {
namespace {

// Beyond those that have just arrived. A joining node must go on acknowledging while it catches up.
constexpr size_t catch_up_entries = 8;

}  // namespace

LogReader::LogReader(LaneContext& lane, Holdings holdings)
    : lane_(lane),
      holdings_(std::move(holdings)),
      loaded_(holdings_.shard != nullptr),
      in_sync_(loaded_) {
    // Long enough for detection, an election and the witness's answer.
    if (lane.config.snoop) snooper_.emplace(4 * lane.config.timeout);
}

void LogReader::follow(const channel::Route& route) {
    log_ = std::make_unique<channel::LogReceiver>(lane_.identity, lane_.wire(), lane_.own(route));
    if (!holdings_.shard) loader_ = std::make_unique<ShardLoader>(lane_.shard);
    forwarded_.clear();
    forwarded_bytes_ = 0;
    stable_ = 0;
}

bool LogReader::receive(const channel::Envelope& envelope, MutableBytes datagram, Time now) {
    try {
        return log_->receive(envelope, datagram, now);
    } catch (const DecodeError& error) {
        fail(error.what());
        return true;
    }
}

void LogReader::snoop(Slice frame, Time now) {
    if (!snooper_ || !in_sync_) return;
    const uint64_t before = snooper_->drops();
    snooper_->saw(std::move(frame), now);
    lane_.counters.snoop_drops += snooper_->drops() - before;
}

void LogReader::poll(Time now) {
    if (!log_) return;
    log_->acknowledge();
    try {
        std::vector<channel::Record> records = log_->take_records();
        for (channel::Record& record : records) take(record, now);
        for (size_t left = in_sync_ ? SIZE_MAX : records.size() + catch_up_entries;
             left > 0 && can_execute(); --left) {
            holdings_.execute_next();
            ++lane_.counters.entries;
        }
    } catch (const DecodeError& error) {
        return fail(error.what());
    }
    if (!loaded_ && holdings_.shard && !can_execute()) {
        loaded_ = true;
        lane_.call_for_attention();
    }
}

bool LogReader::can_execute() const {
    return holdings_.shard && !holdings_.tail.empty() && holdings_.tail.front().index <= stable_;
}

void LogReader::take(channel::Record& record, Time now) {
    Reader control(record.control.bytes());
    const auto kind = control.read<RecordKind>();
    if (kind == RecordKind::entry) {
        LoggedEntry logged;
        control(stable_, logged);
        logged.entry.frames = std::move(record.bulk);
        take_entry(std::move(logged), now);
    } else if (kind == RecordKind::stable) {
        control(stable_);
    } else if (kind == RecordKind::snapshot_part && loader_) {
        loader_->add(control.take(control.read_count()));
    } else if (kind == RecordKind::snapshot_end && loader_) {
        holdings_.clock_offset = plausible(control.read<Time>()) - now;
        holdings_.shard = std::exchange(loader_, nullptr)->finish();
    } else if (kind == RecordKind::protect && holdings_.shard) {
        in_sync_ = true;
        lane_.call_for_attention();
    } else if (kind == RecordKind::forwarded) {
        // They may overtake the heartbeat that makes this node the primary.
        for (Slice& frame : record.bulk) keep_forwarded(std::move(frame));
    } else {
        throw DecodeError("a record is out of place");
    }
}

void LogReader::keep_forwarded(Slice frame) {
    if (forwarded_bytes_ + frame.pinned() > max_backlog) {
        ++lane_.counters.backlog_drops;
        return;
    }
    forwarded_bytes_ += frame.pinned();
    forwarded_.push_back(std::move(frame));
}

// A new leader starts with entries that we may hold already. Where its log differs from the old
// leader's, ours had not been released, and gives way.
void LogReader::take_entry(LoggedEntry logged, Time now) {
    auto& tail = holdings_.tail;
    if (holdings_.shard && logged.index <= holdings_.shard->entries()) return;
    if (!tail.empty() && logged.index <= tail.back().index) {
        const size_t position = logged.index - std::min(logged.index, tail.front().index);
        if (tail[position].author == logged.author) return;
        tail.resize(position);
    }
    if ((holdings_.shard || !tail.empty()) && logged.index != last_index() + 1) {
        throw DecodeError("it lacks an entry");
    }
    for (const Slice& frame : logged.entry.frames) {
        if (snooper_ && in_sync_) snooper_->logged(frame.bytes(), now);
        if (loader_) bytes_while_loading_ += frame.size();
    }
    if (bytes_while_loading_ > max_join_backlog) throw DecodeError("the snapshot takes too long");
    holdings_.clock_offset = plausible(logged.entry.time) - now;
    tail.push_back(std::move(logged));
}

uint64_t LogReader::last_index() const {
    if (!holdings_.tail.empty()) return holdings_.tail.back().index;
    return holdings_.shard ? holdings_.shard->entries() : 0;
}

void LogReader::fail(std::string_view why) {
    failure_ = why;
    log_.reset();
    holdings_.tail.clear();
    loaded_ = in_sync_ = false;
    lane_.call_for_attention();
}

LogReader::Legacy LogReader::leave(Time now) {
    return {std::move(holdings_), std::move(log_), std::move(forwarded_),
            snooper_ ? snooper_->take_missing(now) : std::vector<Slice>()};
}

}  // namespace pawl::hatcp
