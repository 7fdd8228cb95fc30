#include "lib/ftc/repair.hh"

namespace pawl::ftc {
namespace {

constexpr Duration probe_interval = 50ms;
constexpr Duration min_retry = 2ms;
// Nodes resume one by one, so the first probes of an epoch are likely to be dropped.
constexpr Duration eager_start = 200ms;

}  // namespace

bool Repair::Patience::has_run_out(Time now, Duration round_trip) {
    const Duration wait = std::max(min_retry, round_trip) * (1 << std::min(tries_ / 2, 2U));
    if (now - since_ < std::min(wait, probe_interval)) return false;
    since_ = now;
    ++tries_;
    return true;
}

Time Repair::run(Worker& worker, Time now, Wire& wire) {
    if (now < next_tick_) return next_tick_;
    next_tick_ = now + tick;
    const bool confirmed = ring_.is_confirmed(now);
    if (ring_.post().is_head() && confirmed) save_time(worker, now);
    ring_.for_each_replica([&](unsigned group, Replica& replica) {
        ask_for_lost_logs(group, replica, worker, now, wire);
    });

    const Stamps commit = ring_.commit();
    const bool waiting = ring_.is_waiting();
    const bool stalled = std::exchange(was_waiting_, waiting) && waiting && commit == commit_;
    commit_ = commit;
    if (!stalled) commit_patience_.restart(now);
    const bool starting = !confirmed && now < started_ + eager_start;
    if (starting || now >= next_probe_ || commit_patience_.has_run_out(now, ring_.round_trip())) {
        if (ring_.post().shape.nodes() > 1) worker.probe(now);
        next_probe_ = now + probe_interval;
    }
    return (confirmed && waiting) || starting ? next_tick_ : next_probe_;
}

void Repair::save_time(Worker& worker, Time now) {
    if (!saving_ && now >= next_time_saving_) {
        Stamps needs;
        const auto save = [&](state::Transaction& one) { ring_.save_time(one, now); };
        if (!worker.transact(needs, now, save)) return;
        saving_ = {now, needs};
        next_time_saving_ = now + Ring::time_saving_interval / 2;
    }
    if (saving_ && saving_->needs.within(ring_.commit())) {
        ring_.note_saved(saving_->at);
        saving_.reset();
    }
}

// Each gap is asked for once, and all of them again if the oldest stays open.
void Repair::ask_for_lost_logs(unsigned group, Replica& replica, Worker& worker, Time now,
                               Wire& wire) {
    Gaps& gaps = gaps_[group];
    const Replica::Extent extent = replica.extent();
    const Stamp overdue = std::exchange(gaps.known, extent.highest);
    if (std::exchange(gaps.prefix, extent.prefix) != extent.prefix || overdue <= extent.prefix) {
        gaps.patience.restart(now);
    }
    if (overdue <= extent.prefix) return;
    if (gaps.patience.has_run_out(now, ring_.round_trip())) gaps.asked = 0;
    Request request{static_cast<uint8_t>(group)};
    gaps.asked = replica.list_missing(gaps.asked + 1, overdue, request);
    if (request.count > 0) worker.request(request, wire);
}

}  // namespace pawl::ftc
