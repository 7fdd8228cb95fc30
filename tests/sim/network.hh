#pragma once

#include <cstdlib>
#include <map>
#include <vector>

#include "lib/channel/peer.hh"
#include "lib/net/packet.hh"
#include "tests/sim/random.hh"

namespace pawl::sim {

using channel::Link;

struct LinkQuality {
    Duration delay = 50us;
    Duration jitter = 0us;  // Which also reorders.
    unsigned loss_percent = 0;
    unsigned duplicate_percent = 0;
    unsigned damage_percent = 0;  // On the sync link only.
};

// Something with a port on the switch. Its input waits in `inbox` until it next runs.
class Machine {
  public:
    struct Arrival {
        Link link;
        Frame frame;
    };

    virtual ~Machine() = default;
    virtual void run(Time now) = 0;
    virtual Time deadline() const = 0;

    bool& cut(Link link) { return cut_[static_cast<size_t>(link)]; }

    std::vector<Arrival> inbox;
    Time paused_until{};
    uint16_t path_mtu = UINT16_MAX;  // Larger packets to it draw an ICMP error instead.

  private:
    friend class Network;
    std::array<bool, 2> cut_{};
    Time wake_at_ = never;
};

// A learning switch, a point-to-point sync link, and the clock, which jumps from event to event.
class Network {
  public:
    explicit Network(Random& random) : random_(random) {}

    void attach(Machine& machine) { machines_.push_back(&machine); }
    void send_frame(Machine& from, const Frame& frame);
    void send_sync(Machine& from, Machine& to, Bytes datagram);
    // As when the power fails with packets still in the machine's queues.
    void lose_in_flight(const Machine& from, Link link);

    Time now() const { return now_; }
    // Delivers one packet or runs one machine. False if nothing is due by `limit`.
    bool step(Time limit);

    LinkQuality data;
    LinkQuality sync;
    bool trace = std::getenv("PAWL_TRACE") != nullptr;  // Prints each segment as it is sent.

  private:
    struct Flight {
        Machine* from;
        Machine* to;
        Machine::Arrival arrival;
    };

    void launch(Machine& from, Machine& to, Link link, const Frame& frame);
    bool refuse_oversized(Machine& from, Machine& to, const Frame& frame);

    Random& random_;
    Time now_{};
    std::vector<Machine*> machines_;
    std::map<MacAddress, Machine*> ports_;
    std::multimap<Time, Flight> flights_;
};

}  // namespace pawl::sim
