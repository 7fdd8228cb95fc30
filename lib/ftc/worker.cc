#include "lib/ftc/worker.hh"

namespace pawl::ftc {
namespace {

constexpr Duration notice_interval = 1ms;
constexpr Duration slow_round_trip = 2ms;

// More packets would only crowd out the logs that are being sent again, and delay every commit.
bool is_congested(const Ring& ring) {
    return ring.round_trip() > slow_round_trip && ring.head()->logs() >= Replica::window / 4;
}

}  // namespace

bool Worker::admit(Side side, Bytes packet, Time now) {
    const Post& post = ring_.post();
    if (!post.has(side) || !ring_.is_confirmed(now)) {
        ++counters_.idle_drops;
    } else if (looks_like_ring_frame(packet)) {
        ++counters_.forged_drops;
    } else if (packet.size() > post.shape.mtu + RingFrame::link_headers) {
        ++counters_.too_long_drops;
    } else if (is_congested(ring_)) {
        ++counters_.log_full_drops;
    } else {
        ++counters_.admitted;
        return true;
    }
    return false;
}

std::optional<Passenger> Worker::receive(Bytes frame, Time now, Wire& wire) {
    const std::optional<RingFrame> opened = open(frame, now, wire);
    if (!opened) return std::nullopt;
    const size_t groups = ring_.post().shape.middleboxes;
    const size_t needs_size = opened->has_packet() ? Stamps::wire_size(groups) : 0;
    bool sound = opened->body.size() >= needs_size && (needs_size == 0 || ring_.post().is_head());
    for (size_t at = needs_size; sound && at < opened->body.size();) {
        const std::optional<Item> item = Item::parse(opened->body.subspan(at));
        sound = item && take_item(*item, now);
        if (item) at += item->bytes.size();
    }
    counters_.damaged_drops += !sound;
    if (!sound || !opened->has_packet()) return std::nullopt;
    const Direction direction{static_cast<uint8_t>(opened->kind)};
    return Passenger{
        {direction, opened->lane, opened->ip_offset, Stamps::parse(opened->body, groups)},
        opened->packet_size};
}

std::optional<RingFrame> Worker::open(Bytes bytes, Time now, Wire& wire) {
    const Post& post = ring_.post();
    if (!RingFrame::is_for(post.self, bytes)) {
        ++counters_.foreign_drops;
        return std::nullopt;
    }
    std::optional<RingFrame> frame = RingFrame::parse(bytes, post.seed);
    if (!frame) {
        ++counters_.damaged_drops;
        return std::nullopt;
    }
    const bool is_notice = frame->kind == RingFrame::Kind::superseded;
    if (frame->epoch == post.epoch) {
        // A stranger may be left over from an earlier chain, whose epochs had the same numbers.
        if (frame->source != post.previous && frame->source != post.next) {
            ++counters_.foreign_drops;
        } else if (is_notice) {
            ring_.supersede();
        } else {
            return frame;
        }
        return std::nullopt;
    }
    ++counters_.stale_drops;
    if (frame->epoch < post.epoch && !is_notice && now >= next_notice_) {
        next_notice_ = now + notice_interval;
        const auto kind = RingFrame::Kind::superseded;
        outbox_.send(wire, {.destination = frame->source, .kind = kind, .epoch = frame->epoch}, {});
    }
    return std::nullopt;
}

bool Worker::take_item(Item item, Time now) {
    const size_t groups = ring_.post().shape.middleboxes;
    switch (item.type()) {
        case Item::Type::log: {
            const auto log = Log::parse(item, groups);
            return log && take_log(*log, item);
        }
        case Item::Type::commit: {
            const auto commit = Commit::parse(item, groups);
            if (commit) committed_.raise_to(commit->stamps);
            return commit.has_value();
        }
        case Item::Type::probe: {
            const auto probe = Probe::parse(item, groups);
            return probe && take_probe(*probe, now);
        }
        case Item::Type::request: {
            const auto request = Request::parse(item, groups);
            return request && take_request(*request);
        }
    }
    return false;
}

// A log goes on only once this node has it. So what the tail has, the whole group has.
bool Worker::take_log(const Log& log, Item item) {
    Replica* replica = ring_.replica(log.group);
    if (replica == nullptr || replica == ring_.head()) return false;
    const Replica::Arrival arrival = replica->replicate(log, item);
    if (arrival == Replica::Arrival::duplicate || arrival == Replica::Arrival::too_early) {
        ++counters_.logs_refused;
        return true;
    }
    ++counters_.logs_replicated;
    counters_.logs_held += arrival == Replica::Arrival::held;
    has_replicated_ = true;
    if (ring_.post().shape.tail_of(log.group) != ring_.post().position) {
        outbox_.items().append(item.bytes);
    }
    return true;
}

bool Worker::take_probe(Probe probe, Time now) {
    if (probe.origin >= ring_.post().shape.nodes()) return false;
    ring_.for_each_replica([&](unsigned group, Replica& replica) {
        if (&replica != ring_.head()) replica.hear_of(probe.highest[group]);
    });
    if (probe.origin == ring_.post().position) {
        ring_.confirm(probe.sent, now);
    } else {
        send_probe(probe);
    }
    return true;
}

bool Worker::take_request(const Request& request) {
    Replica* replica = ring_.replica(request.group);
    if (replica != nullptr) counters_.logs_resent += replica->resend(request, outbox_.items());
    return replica != nullptr;
}

void Worker::probe(Time now) {
    send_probe({static_cast<uint8_t>(ring_.post().position), now});
}

// The commit vector goes with it, in case an earlier one was lost.
void Worker::send_probe(Probe probe) {
    probe.highest = {};
    ring_.for_each_replica(
        [&](unsigned group, Replica& replica) { probe.highest[group] = replica.extent().highest; });
    probe.append_to(outbox_.items(), ring_.post().shape.middleboxes);
    must_tell_commit_ = true;
}

void Worker::request(const Request& request, Wire& wire) {
    request_.clear();
    request.append_to(request_);
    const Post& post = ring_.post();
    outbox_.send(wire, {.destination = post.previous, .epoch = post.epoch}, request_.bytes());
    ++counters_.requests;
}

std::optional<Stamp> Worker::append(Bytes writes, state::UndoLog& undo) {
    const std::optional<Stamp> stamp = ring_.head()->append(writes, undo, *needs_, outbox_.items());
    counters_.logs_written += stamp.has_value();
    return stamp;
}

bool Worker::count(state::Outcome outcome) {
    switch (outcome) {
        case state::Outcome::committed: ++counters_.transactions; return true;
        case state::Outcome::table_full: ++counters_.table_full_drops; return false;
        case state::Outcome::log_full: ++counters_.log_full_drops; return false;
        default: ++counters_.error_drops; return false;
    }
}

bool Worker::pass(const Ticket& ticket, size_t size) {
    if (exits(ticket)) {
        wanted_.raise_to(ticket.needs);
    } else if (size > ring_.post().shape.mtu + RingFrame::link_headers) {
        ++counters_.too_long_drops;
        return false;
    }
    return true;
}

Stamps Worker::settle() {
    const Post& post = ring_.post();
    const bool has_replicated = std::exchange(has_replicated_, false);
    ring_.for_each_replica([&](unsigned group, Replica& replica) {
        if (has_replicated && post.shape.tail_of(group) == post.position) {
            committed_[group] = std::max(committed_[group], replica.extent().prefix);
        }
    });
    const bool is_news = ring_.learn(committed_, wanted_);
    if (has_replicated || committed_ != pruned_for_) {
        pruned_for_ = committed_;
        ring_.for_each_replica([&](unsigned, Replica& replica) { replica.prune(committed_); });
    }
    if (std::exchange(must_tell_commit_, false) || is_news) {
        Commit{committed_}.append_to(outbox_.items(), post.shape.middleboxes);
    }
    return committed_;
}

Time Worker::flush(Time now, Wire& wire) {
    counters_.propagating += outbox_.send_full_frames(wire);
    if (outbox_.empty()) return never;
    if (now < outbox_.paced_until()) return outbox_.paced_until();
    outbox_.spend_credit(now);
    counters_.propagating += outbox_.send_all(wire);
    return never;
}

}  // namespace pawl::ftc
