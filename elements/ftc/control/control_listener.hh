#pragma once

#include <functional>

#include "elements/ftc/control/control_counters.hh"
#include "elements/ftc/control/control_limits.hh"
#include "elements/ftc/control/control_stream.hh"
#include "lib/ftc/node.hh"

namespace pawl::ftc::control {

// Accepts connections and authenticates them, all on one thread. A client without the key costs
// a small buffer for a short time, and cannot hold up another.
class Listener {
  public:
    using Admit = std::function<void(FileDescriptor, const Link&)>;

    // Throws std::system_error.
    Listener(const NodeConfig& config, const Limits& limits, ServerCounters& counters);

    // Returns once it is cancelled.
    void run(const Cancellation& cancellation, const Admit& admit);

  private:
    struct Stranger {
        FileDescriptor socket;  // Empty once it is dealt with.
        uint64_t origin;
        Clock::time_point deadline;
        Gate gate;
    };

    void accept_one();
    void evict_one();
    void hear(Stranger& stranger, const Admit& admit);
    void count(Gate::Verdict verdict);

    const NodeConfig& config_;
    const Limits& limits_;
    ServerCounters& counters_;
    FileDescriptor socket_;
    Clock::time_point resting_until_;  // While the process is out of descriptors.
    std::vector<Stranger> strangers_;  // Oldest first.
};

}  // namespace pawl::ftc::control
