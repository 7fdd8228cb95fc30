#pragma once

#include "lib/hatcp/feed.hh"

namespace pawl::hatcp {

// A lane on the primary. It executes each entry at once, and holds the output until every voter
// has acknowledged the entry.
class LogWriter {
  public:
    struct Legacy {
        Holdings holdings;
        std::deque<Slice> waiting;
    };

    // Sends the tail to the voters, and executes it. Throws DecodeError.
    LogWriter(LaneContext& lane, Holdings holdings, uint64_t author,
              std::span<const channel::Route> voters);
    LogWriter(const LogWriter&) = delete;
    LogWriter& operator=(const LogWriter&) = delete;
    ~LogWriter() { lane_.fast_path.clear(); }

    // Returns whether the fast path has dealt with the frame.
    bool offload(const ParsedFrame& parsed, Frame& frame, Time now);
    // These gather the next entries, which poll() executes.
    void add_frame(Slice frame, bool is_segment);
    void add_command(Command command) { commands_.push_back(std::move(command)); }
    void add_takeover() { takeover_ = true; }
    // Before any other frame.
    void add_snooped(std::vector<Slice> snooped);

    // Nothing if the datagram is for none of the feeds, and otherwise whether it was authentic.
    std::optional<bool> receive(const channel::Envelope& envelope, MutableBytes datagram, Time now);
    void poll(Time now);
    Time next_deadline() const;

    void set_gate(Gate gate);
    void add_feed(const channel::Route& route) { feeds_.emplace_back(lane_, route); }
    Feed& feed(Incarnation peer) { return *std::ranges::find(feeds_, peer, &Feed::peer); }
    void make_voter(Incarnation peer) { feed(peer).make_voter(shard().entries()); }
    void remove_feed(Incarnation peer);
    FeedReport report(Incarnation peer);

    const Shard& shard() const { return *holdings_.shard; }
    uint64_t served() const { return served_; }
    bool is_settled(Time now) const;
    bool is_drained() const;

    Legacy leave() { return {std::move(holdings_), std::move(waiting_)}; }

  private:
    struct Held {
        uint64_t index;
        Frame frame;
    };

    struct HeldOrder {
        uint64_t index;
        acceltcp::Order order;
    };
    struct Sent {
        uint64_t index;
        Time at;
    };

    bool has_input() const;
    Time tick_at() const;
    Time stable_at() const;
    void execute(Time now);
    void gather(Entry& entry);
    void ask_questions();
    // The last entry that all voters hold, leaving out `but`.
    uint64_t committed(const Feed* but = nullptr) const;
    uint64_t stable_for(const Feed& feed) const { return gate_.open ? committed(&feed) : 0; }
    Time throttled_until() const;
    bool is_stopped() const;
    void release(Time now);
    Duration lease() const { return lane_.config.timeout - lane_.config.heartbeat; }
    void renew_lease(uint64_t stable);
    void log_reports();

    LaneContext& lane_;
    Holdings holdings_;
    uint64_t author_;
    Gate gate_;
    std::vector<Feed> feeds_;

    std::deque<Slice> waiting_;
    size_t snooped_waiting_ = 0;  // So many of the first.
    std::deque<Command> commands_;
    bool takeover_ = false;
    LoggedEntry current_;
    uint64_t last_index_ = 0;
    uint64_t served_ = 0;
    std::vector<uint64_t> last_asked_;  // For each service.

    std::vector<Frame> output_;
    std::deque<Held> held_;
    std::deque<HeldOrder> held_orders_;
    std::optional<Sent> lease_entry_;  // Once this is stable, the fast path may go on.
    size_t waiting_syns_ = 0;
    size_t queued_bytes_ = 0;  // Waiting and held.

    Time last_entry_{};
    Time last_poll_{};
    Time listening_since_{};
};

}  // namespace pawl::hatcp
