#include <fmt/core.h>

#include "lib/fttcp/lane.hh"
#include "lib/tcp/send_cut.hh"

// Serving: writing the log, and holding output until the backup has it.

namespace pawl::fttcp {
namespace {

// An idle log still ticks, to keep the backup's clock in step.
constexpr Duration tick_interval = 1s;
// What no output waits for, such as the clients' ACKs, gathers for this long.
constexpr Duration gathering = 2ms;
// Past this much held output, the clients' segments are dropped, and they slow down.
constexpr size_t max_held = 64 << 20;
// More would not fit one entry.
constexpr size_t max_unwritten_frames = 256;

}  // namespace

void Lane::start_empty(const Secret& /*secret*/, uint64_t /*author*/, Time now) {
    run_->leads = true;
    run_->state = State::live;
    run_->quiet_until = now + hatcp::quiet_period;
    step(now, [&] {
        run_->south.go_live();
        server_->start_recording();
    });
}

hatcp::Lane::AsWriter Lane::as_writer(Time now) const {
    return {now >= run_->quiet_until && run_->has_accepted, run_->served, false};
}

Feed& Lane::feed(hatcp::Incarnation peer) {
    return *std::ranges::find(run_->feeds, peer,
                              [](const Feed& feed) { return feed.log().stream().route().peer; });
}

void Lane::add_feed(const channel::Route& route) {
    Feed& feed = run_->feeds.emplace_back(setting_, static_cast<channel::Wire&>(*this), route,
                                          settings_.fingerprint, node_counters_.sync_retransmits);
    if (!run_->not_held.empty()) {
        feed.refuse(fmt::format("the log is no longer held, as {}", run_->not_held));
    }
}

void Lane::remove_feed(hatcp::Incarnation peer) {
    run_->feeds.remove_if([gone = &feed(peer)](const Feed& feed) { return &feed == gone; });
}

hatcp::FeedReport Lane::report(hatcp::Incarnation peer) {
    return feed(peer).report(run_->store, run_->last_index, run_->listening_since, run_->last_poll);
}

void Lane::receive_segment(const ParsedFrame& parsed, const Slice& frame, bool snooped, Time now) {
    const Flow flow = parsed.flow();
    const TcpHeader& header = parsed.tcp;
    ++run_->served;
    if (settings_.recording == Recording::none) {
        run_->has_accepted = true;
        const uint16_t mss = setting_.interface.mtu - parsed.ip.header_size() - header.size();
        return server_->send(flow.reversed(), header, Payload::of(parsed.payload, mss));
    }
    if (run_->held_bytes > max_held) {
        ++node_counters_.backlog_drops;
    } else if (!run_->south.is_stray(flow, header)) {
        run_->south.receive(flow, header, parsed.payload_in(frame), snooped);
        // The kernel's answers must not overflow its device meanwhile.
        if (run_->served % max_unwritten_frames == 0) serve(now);
    } else if (!snooped && now >= run_->quiet_until &&
               now >= run_->listening_since + setting_.config.timeout && may_send()) {
        // After a pause, the connection may be a successor's.
        run_->interface.send_reset(flow, header.acknowledgment);
    }
}

void Lane::serve(Time now) {
    if (settings_.recording == Recording::none) {
        forward_unwrapped();
        watch_server(now);
        return;
    }
    run_->has_output_left = run_->south.receive_from_kernel() == SouthSide::frames_at_once;
    run_->south.expire();
    // After the frames, so that no FIN or RST of a dead process gets by.
    if (!watch_server(now)) return;
    if (run_->south.has_outputs() || now - run_->last_entry >= gathering) write_entries(now);
    release();
}

void Lane::forward_unwrapped() {
    run_->has_output_left = true;
    for (size_t count = 0; count < SouthSide::frames_at_once; ++count) {
        const Slice frame = server_->receive();
        run_->has_output_left = !frame.empty();
        if (frame.empty()) return;
        const ParsedFrame parsed(frame.bytes());
        if (parsed.kind != ParsedFrame::Kind::tcp) continue;
        const uint16_t mss = setting_.interface.mtu - parsed.ip.header_size() -
                             TcpHeader::min_size - TcpHeader::timestamps_size;
        tcp::send_cut(run_->interface, parsed.flow().reversed(), parsed.tcp, parsed.payload, mss,
                      setting_.interface.offload);
    }
}

// Returns whether this node goes on serving.
bool Lane::watch_server(Time now) {
    using Condition = Server::Health::State;
    if (!run_->failure.why.empty()) return false;
    const Server::Health health = server_->health();
    counters_.outbound_refused += server_->take_refusals();
    if (health.state == Condition::exited) note_exit(health, now);
    if (health.state == Condition::running || health.state == Condition::exited) return true;
    if (health.state == Condition::unstartable) {
        note_exit({health.state, fmt::format("before it began: {}", health.why)}, now);
        return true;
    }
    if (health.state == Condition::crashed) {
        ++counters_.server_crashes;
        const std::string why = fmt::format("the server has crashed ({})", health.why);
        if (health.is_gone || std::ranges::any_of(run_->feeds, &Feed::is_voter)) {
            fail(why, false);
            return false;
        }
        // With nobody to take over, the rest of the server is worth more than its log.
        give_up_log(why);
    } else {
        give_up_log(health.why);
    }
    server_->carry_on();
    return true;
}

void Lane::give_up_log(const std::string& why) {
    stop_holding_log(why);
    for (Feed& feed : run_->feeds) feed.refuse(why);
}

// The calls come last, since the bytes that they have read must come before them. The output may
// depend on any call before it, and so waits for the last of these entries.
void Lane::write_entries(Time now) {
    const uint64_t before = run_->last_index;
    for (bool has_more = true; has_more;) {
        Server::Calls calls = server_->take_calls();
        has_more = calls.records.size() > Server::max_calls / 2;
        for (const Flow& flow : calls.accepted) {
            if (run_->south.note_accepted(flow)) continue;
            give_up_log("the server has accepted a connection that was long gone");
        }
        Entry entry;
        for (run_->south.take_news(entry); run_->south.has_news(); run_->south.take_news(entry)) {
            append(std::exchange(entry, {}), now);
        }
        entry.calls = std::move(calls.records);
        const bool is_empty =
            entry.progress.empty() && entry.forgotten.empty() && entry.calls.empty();
        // Even output that needs nothing new needs proof that this node is still the primary.
        const bool is_due = run_->last_index == before &&
                            (run_->south.has_outputs() || now - run_->last_entry >= tick_interval);
        if (!is_empty || is_due) append(std::move(entry), now);
    }
    run_->south.take_outputs([&](Output output) {
        run_->held_bytes += sizeof(Held) + output.payload.size();
        run_->held.push_back({run_->last_index, std::move(output)});
    });
}

void Lane::append(Entry entry, Time now) {
    entry.time = now + run_->clock_offset;
    run_->has_accepted |= !entry.progress.empty();
    run_->last_entry = now;
    ++run_->last_index;
    ++node_counters_.entries;
    const channel::Record record = std::move(entry).into_record();

    Store& store = run_->store;
    bool is_needed = run_->not_held.empty();
    std::vector<Feed*> current;
    for (Feed& feed : run_->feeds) {
        if (feed.offer(record, run_->last_index)) {
            feed.transmit(now);
            current.push_back(&feed);
        } else if (feed.position()) {
            is_needed = true;
        }
    }
    try {
        if (is_needed) store.append(record);
    } catch (const Unfit& error) {
        stop_holding_log(error.what());
    }
    for (Feed* feed : current) feed->skip_to(store.end());
}

void Lane::feed_backups(Time now) {
    Store& store = run_->store;
    if (store.size() > settings_.log_limit) stop_holding_log("it has reached its limit");
    uint64_t needed_from = run_->replay ? run_->replay->position() : store.end();
    for (Feed& feed : run_->feeds) {
        try {
            feed.catch_up(store, now + run_->clock_offset);
        } catch (const Unfit& error) {
            give_up_log(error.what());
        }
        if (store.end() - feed.position().value_or(store.end()) > settings_.log_limit) {
            feed.refuse("it has fallen behind by the log's limit");
        }
        feed.transmit(now);
        needed_from = std::min(needed_from, feed.position().value_or(needed_from));
    }
    if (!run_->not_held.empty()) store.forget_before(needed_from);
}

bool Lane::may_send() const {
    return run_->gate.open && !run_->gate.frozen;
}

void Lane::release() {
    uint64_t stable = run_->last_index;
    for (Feed& feed : run_->feeds) {
        const uint64_t acknowledged = feed.acknowledged();
        if (feed.is_voter() && setting_.config.output_commit)
            stable = std::min(stable, acknowledged);
    }
    if (!may_send()) return;
    for (auto& held = run_->held; !held.empty() && held.front().index <= stable; held.pop_front()) {
        run_->held_bytes -= sizeof(Held) + held.front().output.payload.size();
        run_->south.release(held.front().output);
    }
}

}  // namespace pawl::fttcp
