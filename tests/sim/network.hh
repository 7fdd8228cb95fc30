#pragma once

#include <cstdlib>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/channel/roster.hh"
#include "lib/net/packet.hh"
#include "tests/sim/random.hh"

namespace pawl::sim {

using channel::Link;

// A line of a journal or a trace.
std::string stamped(Time now, std::string_view event);

struct LinkQuality {
    Duration delay = 50us;
    Duration jitter = 0us;  // Which also reorders.
    unsigned loss_percent = 0;
    unsigned duplicate_percent = 0;
    unsigned damage_percent = 0;  // On the sync link only.
};

// What is wrong with a machine's cable.
enum class Cut : uint8_t {
    none,
    in,       // It only sends.
    out,      // It only receives.
    silent,   // Neither, with nothing to show for it.
    carrier,  // Neither, and its device knows.
};

// Something with a port on the switch. Its input waits in `inbox` until it next runs.
class Machine {
  public:
    struct Arrival {
        Link link;
        Frame frame;
        Endpoint from{};  // These two are for the sync link.
        uint16_t port = 0;
    };

    virtual ~Machine() = default;
    virtual void run(Time now) = 0;
    virtual Time deadline() const = 0;

    Cut& cut(Link link) { return cut_[static_cast<size_t>(link)]; }
    void cut_both(Cut how) { cut_ = {how, how}; }

    std::vector<Arrival> inbox;
    Time paused_until{};
    uint16_t path_mtu = UINT16_MAX;  // Larger packets to it draw an ICMP error instead.
    std::optional<IpAddress> sync_address;
    std::optional<MacAddress> mirror;  // The switch copies frames for this address to it.

  private:
    friend class Network;
    bool sends(Link link) { return cut(link) == Cut::none || cut(link) == Cut::in; }
    bool receives(Link link) { return cut(link) == Cut::none || cut(link) == Cut::out; }

    std::array<Cut, 2> cut_{};
    Time wake_at_ = never;
};

// A learning switch, a routed sync network, and the clock, which jumps from event to event.
class Network {
  public:
    explicit Network(Random& random) : random_(random) {}

    void attach(Machine& machine) { machines_.push_back(&machine); }
    void send_frame(Machine& from, const Frame& frame);
    void send_sync(Machine& from, uint16_t from_port, const Endpoint& to, Bytes datagram);
    // The two no longer reach each other on either link, though both still reach all else.
    void separate(const Machine& one, const Machine& other);
    // Undoes every cut and separation.
    void mend();
    // Where the switch would now send a frame. Null if it does not know.
    const Machine* owner_of(const MacAddress& mac) const;
    // As when the power fails with packets still in the machine's queues.
    void lose_in_flight(const Machine& from, Link link);

    Time now() const { return now_; }
    // Delivers one packet or runs one machine. False if nothing is due by `limit`.
    bool step(Time limit);

    // Ports that share `bond_mac`. Each frame goes to one of those with a carrier, by its hash.
    std::vector<Machine*> bond;
    MacAddress bond_mac{};

    LinkQuality data;
    LinkQuality sync;
    bool trace = std::getenv("PAWL_TRACE") != nullptr;  // Prints each segment as it is sent.

  private:
    struct Flight {
        Machine* from;
        Machine* to;
        Machine::Arrival arrival;
    };

    void launch(Machine& from, Machine& to, const Machine::Arrival& arrival);
    const Machine* bond_port_for(const Frame& frame) const;
    bool refuse_oversized(Machine& from, Machine& to, const Frame& frame);

    Random& random_;
    Time now_{};
    std::vector<Machine*> machines_;
    std::map<MacAddress, Machine*> ports_;
    std::set<std::pair<const Machine*, const Machine*>> separated_;
    std::multimap<Time, Flight> flights_;
};

}  // namespace pawl::sim
