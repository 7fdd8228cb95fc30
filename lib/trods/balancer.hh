#pragma once

#include "lib/base/exposition.hh"
#include "lib/base/readings.hh"
#include "lib/channel/roster.hh"
#include "lib/net/address_claim.hh"
#include "lib/trods/host.hh"
#include "lib/trods/pool.hh"
#include "lib/trods/settings.hh"

namespace pawl::trods {

// The stateless balancer and its liveness monitor. It answers for the service's address, and gives
// each of a client's frames to the server that its address and port hash to. Replies bypass it.
class Balancer {
  public:
    struct Counters {
        uint64_t forwarded = 0;
        uint64_t unserved = 0;
        uint64_t pool_changes = 0;
        uint64_t messages_rejected = 0;

        void each(auto visit) {
            visit("forwarded", forwarded);
            visit("unserved", unserved);
            visit("pool_changes", pool_changes);
            visit("messages_rejected", messages_rejected);
        }
    };

    // The pool says who may be in it, and how that is judged.
    Balancer(const Service& service, const Endpoint& listen, const Pool& pool,
             channel::Incarnation self, Host& host, Time now);

    // The frame must be its buffer's only user.
    void receive_frame(Frame frame, Time now);
    void receive_datagram(MutableBytes datagram, Time now);
    void poll(Time now);
    Time next_deadline() const;

    const Pool& pool() const { return pool_; }
    // In balancer_report.cc.
    static const Readings<Balancer>& readings();
    void report(Exposition& out) const;

  private:
    struct Seat {
        channel::Incarnation incarnation = 0;
        Readiness readiness{};
    };

    // False if it is rejected.
    bool receive_heartbeat(const channel::Envelope& envelope, MutableBytes datagram, Time now);
    void forward(Frame frame, const Endpoint& client);
    void answer(const ParsedFrame& parsed, Time now);
    std::string status_json() const;
    Protection protection() const;
    void judge(Time now);
    void log_changes(Pool::Members live) const;
    void change_pool(Pool::Members live, Time now);
    void note_ready(Pool::Members ready);
    void send_heartbeats(Time now);

    Service service_;
    Host& host_;
    InterfaceConfig config_;
    Digest unused_digest_;
    Interface interface_;
    AddressClaim claim_;
    channel::Roster roster_;

    Pool pool_;
    std::vector<Seat> seats_;
    Time opens_at_;
    Time next_heartbeat_{};
    Time last_heartbeat_;
    Counters counters_;
    bool is_degraded_ = false;
};

}  // namespace pawl::trods
