#pragma once

#include "elements/ftc/control/control_counters.hh"
#include "elements/ftc/control/control_limits.hh"
#include "elements/ftc/control/control_stream.hh"
#include "lib/ftc/control_commands.hh"

namespace pawl::ftc::control {

// Fetches the state that a node lacks in one epoch, with a thread for each group.
class StateFetch {
  public:
    StateFetch(Node& node, Epoch epoch, const Limits& limits, ServerCounters& counters)
        : node_(node), epoch_(epoch), limits_(limits), counters_(counters) {}

    Epoch epoch() const { return epoch_; }
    // Throws Refusal, but only after the other groups have ended: each copy gained is one more
    // for the next recovery.
    std::vector<Transfer> run(const std::vector<Fetch>& fetches, Client& client);
    // From any thread.
    void cancel() { cancellation_.cancel(); }

  private:
    Transfer fetch_group(const Fetch& fetch);
    size_t download(unsigned group, const Endpoint& source);

    Node& node_;
    Epoch epoch_;
    const Limits& limits_;
    ServerCounters& counters_;
    Cancellation cancellation_;
};

}  // namespace pawl::ftc::control
