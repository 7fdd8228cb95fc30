#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "lib/hatcp/shard.hh"
#include "lib/l7/balancer.hh"

namespace pawl::l7 {

// One end of a connection to or from the balancer, which a test speaks for.
struct Peer {
    // What has arrived since the last call.
    std::string take() { return std::exchange(heard, {}); }

    std::string unsent{};
    bool closes = false;
    bool aborts = false;
    bool is_deaf = false;

    uint16_t port = 0;  // Its own.
    std::string heard{};
    size_t most_at_once = 0;  // The most bytes that arrived in one step.
    bool heard_end = false;
    bool was_reset = false;
};

// Backends 1 to 12 listen. Any other refuses.
Endpoint backend(uint16_t number);
inline const Endpoint silent_backend{IpAddress::v4(0x0a000063), 80};
// With no health checks.
Settings settings_for(std::vector<Endpoint> backends);

// A balancer, and a second shard that holds its clients and backends. After each step the balancer
// is replaced by its own snapshot, and must still agree with a replica that never was.
class Site {
  public:
    explicit Site(const Settings& settings = settings_for({backend(1)}));
    // With any other function in the balancer's place, on port 80.
    explicit Site(const hatcp::Service& service);
    ~Site();

    // These run until nothing more happens without a timer.
    Peer& connect(std::string_view text = "");
    void say(Peer& peer, std::string_view text);
    void hang_up(Peer& peer);
    void change(const Change& change);
    void command(std::string text);
    void settle();
    void pass(Duration duration);
    void hand_over(const Settings& settings);

    // The backend connection that has unread bytes. There must be exactly one.
    Peer& asked();
    const Shared& state() const;
    const Counters& counters() const { return state().counters; }
    const hatcp::Shard& shard() const { return *balancer_; }

    std::deque<Peer> servers;
    bool reloads = true;  // Without the snapshots, a step is much quicker.

  private:
    bool step(Duration elapsed);

    std::deque<Peer> clients_;
    std::unique_ptr<hatcp::Shard> balancer_;
    std::unique_ptr<hatcp::Shard> replica_;
    std::unique_ptr<hatcp::Shard> outside_;
    hatcp::Entry next_;
};

}  // namespace pawl::l7
