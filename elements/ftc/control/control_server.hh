#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "elements/ftc/control/control_listener.hh"
#include "elements/ftc/control/state_fetch.hh"

namespace pawl::ftc::control {

// Serves a node's control protocol for as long as it exists. It runs on threads of its own: one
// that listens, and one for each authenticated connection.
class Server final : private Host {
  public:
    // Any of the server's threads may call these.
    struct Hooks {
        std::function<Time()> now;   // The clock of the node's data plane.
        std::function<void()> wake;  // The node must be polled soon.
    };

    // Throws std::runtime_error, with a message for the operator.
    Server(Node& node, Hooks hooks, Limits limits = {});
    ~Server() override;

    Metrics metrics() const override;

  private:
    class Session;

    Time now() override { return hooks_.now(); }
    void changed() override;
    bool wait_for_plan(Epoch epoch, Client& client) override;
    std::vector<Transfer> fetch(Epoch epoch, const std::vector<Fetch>& fetches,
                                Client& client) override;

    void admit(FileDescriptor socket, const Link& link);
    void make_room();
    void converse(Session& session);
    void trim_if_spare();
    void cancel_stale_fetch();

    Node& node_;
    const Hooks hooks_;
    const Limits limits_;
    ServerCounters counters_;
    Cancellation stopping_;
    std::atomic<Epoch> trimmed_ = 0;  // When memory was last given back.

    std::mutex mutex_;  // Taken before the node's.
    std::condition_variable change_;
    std::weak_ptr<StateFetch> fetch_;  // The latest.

    std::optional<Listener> listener_;
    std::list<Session> sessions_;  // They belong to the listening thread.
    std::thread listening_;
};

}  // namespace pawl::ftc::control
