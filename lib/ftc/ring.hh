#pragma once

#include "lib/ftc/frame.hh"
#include "lib/ftc/replica.hh"

namespace pawl::ftc {

// A node's replicas, by group. Those of other groups are null.
using Replicas = std::array<std::unique_ptr<Replica>, max_middleboxes>;

// Where a node stands in one epoch.
struct Post {
    Shape shape;
    Epoch epoch = 0;
    unsigned position = 0;
    MacAddress self{};
    MacAddress previous{};
    MacAddress next{};
    uint64_t seed = 0;  // Of the frames' tags.

    bool is_head() const { return position < shape.middleboxes; }
    bool has(Side side) const { return position == shape.position_of(side); }
    size_t max_frame_size() const {
        return EthernetHeader::size + shape.mtu + RingFrame::mtu_margin;
    }
};

// What a node's threads share while an epoch lasts.
class Ring {
  public:
    // An edge takes packets for this long after a probe that came back set out.
    static constexpr Duration lease = 1s;

    Ring(const Post& post, const Replicas& replicas, Time now);

    const Post& post() const { return post_; }
    Replica* replica(unsigned group) const { return replicas_[group].get(); }
    Replica* head() const { return post_.is_head() ? replica(post_.position) : nullptr; }
    void for_each_replica(auto visit) const {
        for (unsigned group = 0; group < post_.shape.middleboxes; ++group) {
            if (replicas_[group]) visit(group, *replicas_[group]);
        }
    }

    // The middlebox's clock. A new head starts it an interval after the last time that was saved,
    // so it waits there until a later one is committed, and no recovery can set it back.
    Time state_time(Time now) const {
        return std::min(now + time_offset_, time_limit_.load(std::memory_order_relaxed));
    }
    void save_time(state::Transaction& transaction, Time now) const;
    // What was saved at that time is committed.
    void note_saved(Time at) { time_limit_ = at + time_offset_ + time_saving_interval; }
    static constexpr Duration time_saving_interval = 1s;

    Stamps commit();
    // Merges what a thread's packets wait for, and exchanges what it and the others know to be
    // committed. Returns whether it knew more that is news to the next node too.
    bool learn(Stamps& committed, const Stamps& wanted);
    // Whether a packet or a log on this node is waiting for the commit vector to rise.
    bool is_waiting();

    void confirm(Time sent, Time now);
    Duration round_trip() const { return round_trip_.load(std::memory_order_relaxed); }
    Time confirmed_until() const {
        return is_superseded() ? Time::min() : confirmed_until_.load(std::memory_order_relaxed);
    }
    bool is_confirmed(Time now) const { return now < confirmed_until(); }
    void supersede() { superseded_ = true; }
    bool is_superseded() const { return superseded_.load(std::memory_order_relaxed); }

  private:
    const Post post_;
    const Replicas& replicas_;
    Duration time_offset_{};

    std::atomic<Time> time_limit_;
    std::atomic<Time> confirmed_until_;
    std::atomic<Duration> round_trip_ = 0us;
    std::atomic<bool> superseded_ = false;

    alignas(64) SpinLock lock_;
    Stamps commit_;
    Stamps wanted_;
};

}  // namespace pawl::ftc
