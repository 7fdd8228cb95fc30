#include "lib/ftc/ring.hh"

namespace pawl::ftc {
namespace {

// No element's table can have this name, which has no dot.
const state::Table<uint8_t, int64_t>& time_table() {
    static const state::Table<uint8_t, int64_t> table("time", 1);
    return table;
}

}  // namespace

Ring::Ring(const Post& post, const Replicas& replicas, Time now)
    : post_(post),
      replicas_(replicas),
      confirmed_until_(post.shape.nodes() == 1 ? never : Time::min()) {
    Duration saved{};
    if (Replica* own = head()) {
        own->store()->scan(time_table(), [&](uint8_t, int64_t time) { saved = Duration(time); });
    }
    time_limit_ = Time(saved + time_saving_interval);
    time_offset_ = time_limit_.load() - now;
}

void Ring::save_time(state::Transaction& transaction, Time now) const {
    transaction.put(time_table(), 0, (now + time_offset_).time_since_epoch().count());
}

Stamps Ring::commit() {
    const std::lock_guard lock(lock_);
    return commit_;
}

bool Ring::learn(Stamps& committed, const Stamps& wanted) {
    const std::lock_guard lock(lock_);
    bool is_news = false;
    for (unsigned group = 0; group < post_.shape.middleboxes; ++group) {
        // In a ring of two it would go straight back to where it came from, often in its own frame.
        const bool is_echo =
            post_.shape.nodes() == 2 && post_.shape.tail_of(group) != post_.position;
        is_news |= committed[group] > commit_[group] && !is_echo;
    }
    commit_.raise_to(committed);
    wanted_.raise_to(wanted);
    committed = commit_;
    return is_news;
}

bool Ring::is_waiting() {
    bool waiting = false;
    for_each_replica([&](unsigned, Replica& one) {
        const Replica::Extent extent = one.extent();
        waiting |= extent.stable < extent.highest;
    });
    const std::lock_guard lock(lock_);
    return waiting || !wanted_.within(commit_);
}

void Ring::confirm(Time sent, Time now) {
    if (sent > now || sent <= now - lease) return;
    const std::lock_guard lock(lock_);
    if (sent + lease <= confirmed_until_.load()) return;
    confirmed_until_ = sent + lease;
    round_trip_ = now - sent;
}

}  // namespace pawl::ftc
