#pragma once

#include "lib/channel/roster.hh"
#include "lib/net/interface.hh"
#include "lib/trods/host.hh"
#include "lib/trods/pool.hh"
#include "lib/trods/settings.hh"

namespace pawl::trods {

// A server's place in the pool: it watches its web server, and tells the balancer.
class Membership {
  public:
    struct Change {
        uint64_t since = 0;      // How many of the pool's changes it had known of.
        bool is_timely = false;  // It has heard of this one before its lease ran out.
    };

    Membership(const Settings& settings, channel::Incarnation self, Host& host, SegmentSink& kernel,
               Time now);

    // False if it is not authentic.
    bool receive(const channel::Envelope& envelope, MutableBytes datagram, Time now);
    // False if the segment is not the answer to its own probe.
    bool receive_from_kernel(const Flow& flow, const TcpHeader& header);
    void note_web_server(bool is_up);
    // Call it before anything else, after any wait.
    void note_running(Time now);
    void poll(Time now);
    Time next_deadline() const { return next_heartbeat_; }

    const Pool& pool() const { return pool_; }
    // Nothing unless the last heartbeat has told of other live servers, now or in between.
    std::optional<Change> take_change() { return std::exchange(change_, std::nullopt); }
    bool is_in_pool() const { return pool_.is_live(settings_.listen); }
    bool owns(const Endpoint& client) const { return pool_.owner(client) == settings_.listen; }
    bool is_web_server_up() const { return is_up_.value_or(false); }
    // Whether what it knows of the pool is current.
    bool holds_lease(Time now) const { return now >= doubts_until_ && now < lease_until_; }

  private:
    Flow probe_flow() const;

    const Settings& settings_;
    Host& host_;
    SegmentSink& kernel_;
    channel::Roster roster_;

    Pool pool_;
    std::optional<Change> change_;
    std::optional<bool> is_up_;
    Seq probe_start_;
    Time next_heartbeat_{};
    Time last_heartbeat_;
    Time doubts_until_{};
    Time lease_until_{};
};

}  // namespace pawl::trods
