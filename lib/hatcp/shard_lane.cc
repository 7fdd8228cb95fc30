#include "lib/hatcp/shard_lane.hh"

#include <algorithm>

#include "lib/hatcp/admission.hh"

namespace pawl::hatcp {
namespace {

// Time for the slowest way of moving an address, which is a cloud's API.
constexpr Duration forwarding_period = 10s;
// For the repair of the last forwarded frames.
constexpr Duration forwarding_grace = 1s;
// Frames have run dry once none has come for this long. Behind a mirror they never do.
constexpr Duration dry_spell = 100us;
constexpr Duration max_wait_for_dry = 5ms;
constexpr size_t max_early = 4096;

bool has_offloads(const ShardConfig& shard) {
    return std::ranges::any_of(shard.services, [](const Service& service) {
        return service.offloads != acceltcp::Offloads{};
    });
}

}  // namespace

void ShardLane::receive_frame(const ParsedFrame& parsed, Frame frame, Time now) {
    // Every lane gets ARP, and the first counts it.
    NodeCounters uncounted;
    const bool is_copy = parsed.kind == ParsedFrame::Kind::arp && context_.index() != 0;
    if (!admit(parsed, frame.offload, context_.shard.interface, is_copy ? uncounted : counters(),
               context_.shard.is_transparent())) {
        return;
    }
    // The successor has had a broadcast too.
    if (std::holds_alternative<LogReader>(role_) && !is_unicast(parsed.ethernet.destination))
        return;
    auto* writer = std::get_if<LogWriter>(&role_);
    if (writer != nullptr && writer->offload(parsed, frame, now)) return;
    const bool is_segment = parsed.kind == ParsedFrame::Kind::tcp;
    if (!is_segment || early_until_ == never)
        return dispatch(std::move(frame.data), is_segment, now);
    early_.push_back(std::move(frame.data));
    if (early_.size() >= max_early) early_until_ = now;
}

void ShardLane::dispatch(Slice frame, bool is_segment, Time now) {
    if (auto* writer = std::get_if<LogWriter>(&role_)) {
        return writer->add_frame(std::move(frame), is_segment);
    }
    if (forwarder_ && now < forward_until_) {
        seems_dry_ = false;
        if (dry_at_ != never) dry_at_ = std::min(now + dry_spell, dry_by_);
        if (forwarder_->backlog() < max_backlog) return to_forward_.push_back(std::move(frame));
        ++counters().backlog_drops;
    } else if (is_segment) {
        reader().snoop(std::move(frame), now);
    }
}

bool ShardLane::receive_sync(const channel::Envelope& envelope, MutableBytes datagram, Time now) {
    try {
        if (auto* writer = std::get_if<LogWriter>(&role_)) {
            if (const auto authentic = writer->receive(envelope, datagram, now)) return *authentic;
        } else if (reader().log() != nullptr && reader().log()->stream().expects(envelope)) {
            return reader().receive(envelope, datagram, now);
        }
        if (forwarder_ && forwarder_->stream().expects(envelope)) {
            return forwarder_->receive(envelope, datagram, now);
        }
    } catch (const DecodeError&) {
        return false;
    }
    if (!intake_ || !intake_->stream().expects(envelope)) {
        return channel::Stream::is_authentic(context_.identity, context_.index(), envelope,
                                             datagram);
    }
    try {
        return intake_->receive(envelope, datagram, now);
    } catch (const DecodeError&) {
        intake_.reset();
        return false;
    }
}

void ShardLane::poll(Time now) {
    changed_ = false;
    if (intake_) take_forwarded(now);
    if (now >= early_until_) {
        early_until_ = never;
        for (Slice& frame : std::exchange(early_, {})) dispatch(std::move(frame), true, now);
    }
    if (forwarder_) forward(now);
    context_.fast_path.sweep(now);
    std::visit([&](auto& role) { role.poll(now); }, role_);
}

Time ShardLane::next_deadline() const {
    if (changed_ || context_.fast_path.needs_sweeping()) return {};
    return std::min({std::visit([](const auto& role) { return role.next_deadline(); }, role_),
                     forwarder_ ? std::min(forwarder_->deadline(), dry_at_) : never, early_until_});
}

void ShardLane::expect_no_more(Time now) {
    dry_at_ = now + dry_spell;
    dry_by_ = context_.config.snoop ? now + max_wait_for_dry : never;
    seems_dry_ = false;
}

void ShardLane::forward(Time now) {
    counters().frames_forwarded += to_forward_.size();
    channel::Record record = make_record(RecordKind::forwarded);
    for (Slice& frame : to_forward_) {
        const bool is_last = &frame == &to_forward_.back();
        record.bulk.push_back(std::move(frame));
        if (record.bulk.size() < max_record_frames && !is_last) continue;
        forwarder_->append(record);
        record.bulk.clear();
    }
    to_forward_.clear();
    // It looks twice, since a thread that was kept waiting may see its timer before its device.
    if (now >= dry_at_ && now < dry_by_ && !std::exchange(seems_dry_, true))
        dry_at_ = now + dry_spell;
    if (now >= dry_at_) {
        dry_at_ = never;
        forwarder_->append(record);
    }
    forwarder_->transmit(now);
    if (now >= forward_until_ + forwarding_grace) forwarder_.reset();
}

void ShardLane::take_forwarded(Time now) {
    intake_->acknowledge();
    for (channel::Record& record : intake_->take_records()) {
        if (record.control.empty() ||
            RecordKind{record.control.bytes()[0]} != RecordKind::forwarded) {
            continue;
        }
        if (record.bulk.empty() && early_until_ != never) early_until_ = now;
        for (Slice& frame : record.bulk) dispatch(std::move(frame), true, now);
    }
    if (now >= intake_until_) intake_.reset();
}

const Shard* ShardLane::shard() const {
    const auto* writer = std::get_if<LogWriter>(&role_);
    return writer != nullptr ? &writer->shard() : std::get<LogReader>(role_).shard();
}

Lane::Failure ShardLane::failure() const {
    const auto* reader = std::get_if<LogReader>(&role_);
    return {reader != nullptr ? reader->failure() : ""};
}

size_t ShardLane::connections() const {
    return shard() != nullptr ? shard()->stack().open_count() : 0;
}

Lane::AsReader ShardLane::as_reader() const {
    const auto& reader = std::get<LogReader>(role_);
    return {reader.log(), reader.loaded(), reader.in_sync(), reader.last_index()};
}

Lane::AsWriter ShardLane::as_writer(Time now) const {
    const auto& writer = std::get<LogWriter>(role_);
    return {writer.is_settled(now), writer.served(), writer.is_drained()};
}

void ShardLane::start_empty(const Secret& secret, uint64_t author, Time now) {
    Holdings empty;
    empty.shard = std::make_unique<Shard>(context_.shard, secret, Time(quiet_period));
    empty.clock_offset = Time() - now;
    role_.emplace<LogWriter>(context_, std::move(empty), author, std::span<const channel::Route>());
}

void ShardLane::lead(const Lead& lead, Time now) {
    if (!reader().failure().empty()) throw DecodeError(reader().failure());
    LogReader::Legacy legacy = reader().leave(now);
    auto& writer =
        role_.emplace<LogWriter>(context_, std::move(legacy.holdings), lead.author, lead.voters);
    if (!lead.planned) writer.add_takeover();
    // Even in a switchover, the old primary may stop forwarding before it has read these. But with
    // offloads, nearly all are frames that it has dealt with ahead of the log.
    if (!lead.planned || !has_offloads(context_.shard))
        writer.add_snooped(std::move(legacy.snooped));
    for (Slice& frame : legacy.forwarded) writer.add_frame(std::move(frame), true);
    if (!lead.planned) return;
    intake_ = std::move(legacy.log);
    early_until_ = now + context_.config.timeout;
    intake_until_ = now + forwarding_period + 2 * forwarding_grace;
}

void ShardLane::hand_over(Incarnation successor, Time now) {
    forwarder_ = writer().feed(successor).take_log();
    forward_until_ = now + forwarding_period;
    dry_at_ = never;
    LogWriter::Legacy legacy = writer().leave();
    for (Slice& frame : legacy.waiting) to_forward_.push_back(std::move(frame));
    role_.emplace<LogReader>(context_, std::move(legacy.holdings));
}

}  // namespace pawl::hatcp
