#include <fmt/core.h>

#include "lib/fttcp/lane.hh"

#include "lib/base/plausible_time.hh"

// Storing and replaying the log, up to the moment when the server goes live.

namespace pawl::fttcp {
namespace {

// The log's clock reaches a backup late, and a client's PAWS forgives no step back.
constexpr Duration clock_margin = 20ms;
// The nodes' clocks drift apart by less than one part in this.
constexpr int drift = 4096;
// A client whose window is closed backs off, so a short recovery is better spent in silence.
constexpr Duration silent_recovery = 100ms;
// Longer than any recovery that a client would wait for.
constexpr Duration recovery_horizon = 1h;

}  // namespace

void Lane::follow(const channel::Route& route) {
    wipe();
    problem_.clear();
    run_->log.emplace(setting_.identity, static_cast<channel::Wire&>(*this), route);
}

hatcp::Lane::AsReader Lane::as_reader() const {
    return {run_->log ? &*run_->log : nullptr, run_->loaded, run_->in_sync, run_->last_index};
}

void Lane::read_log(Time now) {
    if (!run_->log) return;
    run_->log->acknowledge();
    for (channel::Record& record : run_->log->take_records()) take(record, now);
    if (!run_->loaded && run_->caught_up_at &&
        (!run_->replay || run_->replay->replayed() >= *run_->caught_up_at)) {
        run_->loaded = true;
        setting_.attention = true;
    }
}

void Lane::take(channel::Record& record, Time now) {
    Reader in(record.control.bytes());
    switch (in.read<RecordKind>()) {
        case RecordKind::entry: return take_entry(record, now);
        case RecordKind::fingerprint: return check_fingerprint(in);
        case RecordKind::refusal: throw Unfit(in.read<std::string>());
        case RecordKind::caught_up:
            note_time(in.read<Time>(), now);
            run_->caught_up_at = run_->store.end();
            if (settings_.hot) start_replay(now);
            return;
        case RecordKind::protect:
            run_->in_sync = true;
            setting_.attention = true;
            if (settings_.snooping == Snooping::permanent) {
                run_->snooper.emplace(4 * setting_.config.timeout);
            }
            return;
    }
    throw DecodeError("a record is of no known kind");
}

void Lane::check_fingerprint(Reader& in) const {
    const Fingerprint& own = settings_.fingerprint;
    const auto theirs = in.read<Fingerprint>();
    if (theirs.version != own.version) throw Unfit("the primary's log has another format version");
    if (theirs.binary != own.binary) throw Unfit("the primary runs another binary of the server");
    if (theirs.command != own.command) {
        throw Unfit("the primary has another command, RECORD or ASLR");
    }
}

void Lane::take_entry(channel::Record& record, Time now) {
    Store& store = run_->store;
    try {
        store.append(record);
    } catch (const Unfit& error) {
        // The record is in memory, which is all that a hot backup needs.
        if (!run_->replay) throw;
        stop_holding_log(error.what());
    }
    ++run_->last_index;
    ++node_counters_.entries;
    const Entry entry = Entry::from(std::move(record));
    note_time(entry.time, now);
    run_->ledger.note(entry);
    run_->has_accepted |= !entry.progress.empty();
    if (settings_.hot) start_replay(now);

    if (store.size() > settings_.log_limit && run_->replay) {
        stop_holding_log("it has reached its limit");
    }
    if (!run_->not_held.empty()) store.forget_before(run_->replay->position());
    const uint64_t needed = store.end() - (run_->replay ? run_->replay->position() : 0);
    if (needed <= settings_.log_limit) return;
    throw Unfit(run_->replay ? "the server has fallen behind by the log's limit"
                             : "the cold log has reached its limit");
}

// An entry is never early, so the one that has waited least says most.
void Lane::note_time(Time log_time, Time now) {
    const Time before = std::exchange(run_->clock_set_at, now);
    const Duration offset = plausible(log_time) - now;
    run_->clock_offset =
        before == Time() ? offset : std::max(offset, run_->clock_offset - (now - before) / drift);
}

void Lane::start_replay(Time now) {
    if (!run_->replay) {
        server_->start_replaying();
        run_->replay.emplace(settings_, run_->store, run_->south, *server_, now);
        run_->state = State::replaying;
    }
    run_->replay->notice_entries();
}

void Lane::replay(Time now) {
    if (!run_->replay) return;
    run_->replay->poll(now);
    using Condition = Server::Health::State;
    const Server::Health health = server_->health();
    if (health.state == Condition::crashed) {
        ++counters_.server_crashes;
        // Unless the log itself leads to that, a second try will do better.
        const std::string why = fmt::format("the server has crashed: {}", health.why);
        return fail(why, !run_->in_sync || run_->leads);
    }
    if (health.state == Condition::exited) {
        if (run_->replay->replayed() < run_->store.end() && server_->calls_replayed() == 0 &&
            settings_.recording == Recording::calls) {
            throw Unfit(fmt::format("the server has exited {} as it started", health.why));
        }
        note_exit(health, now);
    } else if (health.state != Condition::running) {
        throw Unfit(health.why);
    }
    if (run_->leads && run_->gate.open && run_->replay->has_finished(now)) go_live(now);
}

void Lane::lead(const Lead& /*lead*/, Time now) {
    step(now, [&] {
        read_log(now);
        start_replay(now);
    });
    if (!run_->failure.why.empty()) throw DecodeError(run_->failure.why);
    run_->log.reset();
    run_->leads = true;
    run_->led_at = now;
    run_->state = State::recovering;
    run_->clock_offset += clock_margin;
    if (settings_.snooping == Snooping::none) return;
    std::vector<Slice> missed;
    if (run_->snooper) missed = run_->snooper->take_missing(now);
    run_->snooper.emplace(recovery_horizon);
    counters_.frames_snooped += missed.size();
    for (Slice& frame : missed) run_->snooper->saw(std::move(frame), now);
}

void Lane::receive_while_recovering(const ParsedFrame& parsed, Slice frame, Time now) {
    ++run_->served;
    if (now - run_->led_at >= silent_recovery && may_send()) {
        counters_.keepalives_sent +=
            run_->ledger.keep_alive(parsed.flow(), parsed.tcp, parsed.payload.size(),
                                    now + run_->clock_offset, run_->interface);
    }
    if (!run_->snooper) return;
    ++counters_.frames_snooped;
    run_->snooper->saw(std::move(frame), now);
}

void Lane::go_live(Time now) {
    run_->replay.reset();
    run_->ledger = {};
    run_->state = State::live;
    recovery_ = now - run_->led_at;
    setting_.host.log(fmt::format("the server has replayed the log, and is live after {} ms",
                                  to_milliseconds(recovery_)));
    server_->take_refusals();
    server_->go_live(run_->clock_offset);
    run_->south.go_live();
    if (!run_->snooper) return;
    for (const Slice& frame : run_->snooper->take_missing(now)) {
        receive_segment(ParsedFrame(frame.bytes()), frame, true, now);
    }
    run_->snooper.reset();
}

}  // namespace pawl::fttcp
