#pragma once

#include "tests/sim/chain/host.hh"
#include "tests/sim/chain/middleboxes.hh"
#include "tests/sim/network.hh"

namespace pawl::sim::chain {

// A mistake in the hosts' glue, which the ledger ought to notice.
enum class Flaw : uint8_t { none, no_hold, readers_need_nothing };

struct Setup {
    uint64_t seed = 1;
    ftc::Shape shape{};
    Workload workload{};
    unsigned most_threads = 1;
    std::vector<unsigned> threads{};  // Of the first hosts. The others draw theirs.
    size_t buffer_size = 256;
    Duration latency = 0us;     // The longest that a host takes to notice a frame.
    Duration frame_cost = 0us;  // How long a thread takes over one.
    Flaw flaw = Flaw::none;
};

// Hosts on one switch, the traffic at their edges, and a clock that jumps from event to event.
class World {
  public:
    struct Tally {
        uint64_t released = 0;
        uint64_t held = 0;
        uint64_t discarded = 0;  // From a buffer, by a recovery.
        uint64_t buffer_full = 0;
        uint64_t overruns = 0;  // Of a host's input queue.
        uint64_t frames = 0;
    };

    explicit World(const Setup& chosen);

    // A new machine, or one that has lost power starting again with the same Ethernet address.
    Host& add_host();
    const std::vector<std::unique_ptr<Host>>& hosts() const { return hosts_; }
    uint64_t counter(std::string_view name) const;  // Of all hosts, past and present.

    // In `delay`, a packet reaches one of the hosts that then claim to serve the side.
    void offer(ftc::Side side, Duration delay = 0us, size_t size = Payload::min_packet_size,
               bool only_reads = false);
    void send(Host& from, Packet frame);
    void release(const Packet& packet);
    // As when the power fails with frames still in the machine's queues.
    void lose_in_flight(const Host& from);
    // Holds back each frame that is now in flight, with that chance, for up to `longest`.
    void delay_in_flight(unsigned percent, Duration longest);
    bool is_quiet() const;  // Nothing is in flight or queued.

    Time now() const { return now_; }
    void run_for(Duration duration);
    // Looks after each event. Returns false if the time ran out first.
    bool run_until(const std::function<bool()>& condition, Duration limit = 30s);
    void note(std::string_view line);

    const Setup setup;
    const std::string chain;
    Random random;
    Ledger ledger;
    Middleboxes middleboxes;
    LinkQuality link;
    // Sees each frame first, and returns whether it is to travel.
    std::function<bool(const Host& from, Packet& frame)> tap;
    Tally tally;
    std::string journal;

  private:
    struct Flight {
        const Host* from;
        std::optional<ftc::Side> side;
        Packet bytes;
    };

    bool step(Time limit);
    void land(Flight flight);

    Time now_{};
    std::vector<std::unique_ptr<Host>> hosts_;
    std::map<MacAddress, Host*> ports_;
    std::multimap<Time, Flight> flights_;
};

}  // namespace pawl::sim::chain
