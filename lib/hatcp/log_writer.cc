#include "lib/hatcp/log_writer.hh"

namespace pawl::hatcp {
namespace {

// An idle log still ticks, to compare digests and to keep the replicas' clocks in step.
constexpr Duration idle_tick = 1s;
// If no entry comes to say what is stable, a record of its own does.
constexpr Duration stable_delay = 10ms;
constexpr unsigned max_entries_at_once = 16;
// With one more command, an entry then still fits a record.
constexpr size_t max_command_bytes = 256 << 10;
// Real clients complete their handshakes too quickly to get near this.
constexpr size_t busy_handshakes = 1024;

}  // namespace

LogWriter::LogWriter(LaneContext& lane, Holdings holdings, uint64_t author,
                     std::span<const channel::Route> voters)
    : lane_(lane), holdings_(std::move(holdings)), author_(author) {
    for (const channel::Route& route : voters) feeds_.emplace_back(lane, route, shard().entries());
    while (!holdings_.tail.empty()) {
        for (Feed& feed : feeds_) feed.append(holdings_.tail.front(), 0);
        holdings_.execute_next();
        ++lane_.counters.entries;
    }
    last_index_ = shard().entries();
}

bool LogWriter::offload(const ParsedFrame& parsed, Frame& frame, Time now) {
    if (!lane_.fast_path.is_active()) return false;
    const tcp::Stack& stack = shard().stack();
    const bool is_busy = stack.count(tcp::State::syn_received) + waiting_syns_ >=
                         std::min<size_t>(busy_handshakes, stack.config().max_half_open);
    const bool is_syn = parsed.kind == ParsedFrame::Kind::tcp && parsed.tcp.has(TcpHeader::syn);
    if (lane_.fast_path.take(parsed, frame, is_busy, now)) {
        lane_.send_frame(std::move(frame));
        return true;
    }
    waiting_syns_ += is_syn;
    log_reports();
    return false;
}

// A successor has been promised that the log has ended.
void LogWriter::log_reports() {
    if (gate_.frozen) return;
    for (const acceltcp::Report& report : lane_.fast_path.take_reports()) {
        Writer body;
        body(report);
        add_command({acceltcp::command::report, std::string(as_text(body.bytes()))});
    }
}

// Frames from the virtual MAC would draw the switches back from a successor.
void LogWriter::set_gate(Gate gate) {
    gate_ = gate;
    if (!gate.open || gate.frozen) lane_.fast_path.lease(Time());
}

// A voter that acknowledges an entry has not taken over, and will not until it has heard nothing
// for a timeout.
void LogWriter::renew_lease(uint64_t stable) {
    if (!lease_entry_ || lease_entry_->index > stable) return;
    if (!gate_.frozen) lane_.fast_path.lease(lease_entry_->at + lease());
    lease_entry_.reset();
}

void LogWriter::add_frame(Slice frame, bool is_segment) {
    size_t backlog = 0;
    for (const Feed& feed : feeds_) {
        if (feed.is_voter()) backlog = std::max(backlog, feed.backlog());
    }
    if (queued_bytes_ + backlog > max_backlog) {
        ++lane_.counters.backlog_drops;
        return;
    }
    if (is_segment) ++served_;
    queued_bytes_ += frame.pinned();
    waiting_.push_back(std::move(frame));
}

void LogWriter::add_snooped(std::vector<Slice> snooped) {
    for (Slice& frame : snooped) add_frame(std::move(frame), true);
    snooped_waiting_ = waiting_.size();
    lane_.counters.frames_snooped += snooped_waiting_;
}

std::optional<bool> LogWriter::receive(const channel::Envelope& envelope, MutableBytes datagram,
                                       Time now) {
    for (Feed& feed : feeds_) {
        if (!feed.expects(envelope)) continue;
        const bool authentic = feed.receive(envelope, datagram, now);
        release(now);
        return authentic;
    }
    return std::nullopt;
}

bool LogWriter::has_input() const {
    return (!waiting_.empty() && !gate_.frozen) || !commands_.empty() || takeover_;
}

Time LogWriter::tick_at() const {
    if (gate_.frozen) return never;
    const Time due = shard().next_deadline();
    return std::min({due == never ? never : due - holdings_.clock_offset,
                     feeds_.empty() ? never : last_entry_ + idle_tick,
                     lane_.fast_path.is_active() ? last_entry_ + lease() / 3 : never});
}

Time LogWriter::stable_at() const {
    const bool news = std::ranges::any_of(feeds_, [&](const Feed& feed) {
        return feed.takes_entries() && stable_for(feed) > feed.stable();
    });
    return news ? last_entry_ + stable_delay : never;
}

void LogWriter::poll(Time now) {
    // While an ack is owed, the feed's deadline brings us here much more often than this.
    if (now - std::exchange(last_poll_, now) > lane_.config.timeout / 2) listening_since_ = now;

    if (has_input() || tick_at() <= now) execute(now);
    for (unsigned done = 1; done < max_entries_at_once && has_input(); ++done) execute(now);
    release(now);
    ask_questions();
    const bool tell_stable = stable_at() <= now;
    for (Feed& feed : feeds_) {
        feed.send_snapshot(*holdings_.shard, now + holdings_.clock_offset);
        if (tell_stable) feed.append_stable(stable_for(feed));
        feed.transmit(now);
    }
}

Time LogWriter::next_deadline() const {
    if (has_input()) return {};
    Time first = std::min(tick_at(), stable_at());
    for (const Feed& feed : feeds_) first = std::min(first, feed.next_deadline());
    if (const Time until = throttled_until(); until > last_poll_) first = std::min(first, until);
    return first;
}

void LogWriter::gather(Entry& entry) {
    entry.takeover = std::exchange(takeover_, false);
    entry.commands.clear();
    for (size_t bytes = 0; !commands_.empty() && bytes < max_command_bytes; commands_.pop_front()) {
        bytes += commands_.front().text.size() + sizeof(Command);
        entry.commands.push_back(std::move(commands_.front()));
    }
    // No frame overtakes a command, which may be bringing its session.
    if (!commands_.empty()) {
        entry.snooped = false;
        return;
    }
    size_t count =
        gate_.frozen || entry.takeover ? 0 : std::min(waiting_.size(), max_record_frames);
    entry.snooped = count > 0 && snooped_waiting_ > 0;
    if (entry.snooped) {
        count = std::min(count, snooped_waiting_);
        snooped_waiting_ -= count;
    }
    for (; count > 0; --count) {
        queued_bytes_ -= waiting_.front().pinned();
        entry.frames.push_back(std::move(waiting_.front()));
        waiting_.pop_front();
    }
}

void LogWriter::ask_questions() {
    // A handover refuses answers. If it fails, the questions are asked again.
    if (gate_.frozen) return last_asked_.clear();
    last_asked_.resize(lane_.shard.services.size());
    for (size_t service = 0; service < last_asked_.size(); ++service) {
        const Function& function = shard().sessions().function(service);
        for (const Question& question : function.questions_after(last_asked_[service])) {
            last_asked_[service] = question.id;
            lane_.ask(service, question);
        }
    }
}

void LogWriter::execute(Time now) {
    current_.index = ++last_index_;
    current_.author = author_;
    current_.digest = shard().digest();
    current_.entry.time = now + holdings_.clock_offset;
    gather(current_.entry);
    last_entry_ = now;
    if (!lease_entry_) lease_entry_ = {last_index_, now};
    if (waiting_.empty()) waiting_syns_ = 0;
    ++lane_.counters.entries;

    // Sent first, so that the round trip overlaps our own work.
    for (Feed& feed : feeds_) {
        feed.append(current_, stable_for(feed));
        feed.transmit(now);
    }
    holdings_.shard->apply(current_.entry, &output_);
    current_.entry.frames.clear();
    for (Frame& frame : output_) {
        queued_bytes_ += frame.data.size();
        held_.push_back({last_index_, std::move(frame)});
    }
    output_.clear();
    for (const acceltcp::Order& order : shard().accelerator().orders()) {
        held_orders_.push_back({last_index_, order});
    }
}

uint64_t LogWriter::committed(const Feed* but) const {
    uint64_t index = last_index_;
    for (const Feed& feed : feeds_) {
        if (feed.is_voter() && &feed != but) index = std::min(index, feed.acknowledged());
    }
    return index;
}

Time LogWriter::throttled_until() const {
    Time until{};
    for (const Feed& feed : feeds_) until = std::max(until, feed.throttles_until());
    return until;
}

bool LogWriter::is_stopped() const {
    return lane_.config.strict && std::ranges::none_of(feeds_, &Feed::is_voter);
}

void LogWriter::release(Time now) {
    if (!gate_.open || is_stopped() || now < throttled_until()) return;
    const uint64_t index = lane_.config.output_commit ? committed() : last_index_;
    renew_lease(index);
    // Before the frames, whose answers may have to find a rule gone.
    for (; !held_orders_.empty() && held_orders_.front().index <= index; held_orders_.pop_front()) {
        lane_.fast_path.obey(held_orders_.front().order, now);
    }
    log_reports();
    for (; !held_.empty() && held_.front().index <= index; held_.pop_front()) {
        queued_bytes_ -= held_.front().frame.data.size();
        lane_.send_frame(std::move(held_.front().frame));
    }
    if (is_drained()) lane_.call_for_attention();
}

void LogWriter::remove_feed(Incarnation peer) {
    if (feed(peer).is_sending_snapshot()) holdings_.shard->cancel_snapshot();
    std::erase_if(feeds_, [&](const Feed& feed) { return feed.peer() == peer; });
}

FeedReport LogWriter::report(Incarnation peer) {
    return feed(peer).report(last_index_, committed(), listening_since_, last_poll_);
}

bool LogWriter::is_settled(Time now) const {
    return now + holdings_.clock_offset >= Time(quiet_period) &&
           shard().stack().counters().accepted != 0;
}

bool LogWriter::is_drained() const {
    // Output that strict mode keeps back is left to the successor's retransmissions.
    return gate_.frozen && !has_input() && (held_.empty() || is_stopped()) &&
           committed() == last_index_;
}

}  // namespace pawl::hatcp
