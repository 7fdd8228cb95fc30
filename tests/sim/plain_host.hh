#pragma once

#include <deque>

#include "tests/sim/tcp_host.hh"

namespace pawl::sim {

// An unreplicated host whose every byte a test chooses, for protocols that a Script cannot speak.
class PlainHost final : public TcpHost {
  public:
    // A test changes the first four, and the host acts on that when it next runs.
    struct End {
        std::string unsent{};
        bool closing = false;
        bool aborting = false;
        bool reads = true;

        std::string received{};
        bool finished = false;  // The peer has closed its direction.
        bool failed = false;
        Endpoint remote{};
        bool echoes = false;
        std::optional<tcp::Stack::Id> socket{};
    };

    PlainHost(Network& network, const InterfaceConfig& interface, const Secret& secret,
              const tcp::Config& tcp = {});

    // Sends back what it gets there, and closes when the client has.
    void echo_on(uint16_t port);
    End& connect(const Endpoint& remote, std::string first = {});

    Time deadline() const override;

    std::deque<End> ends;

  private:
    void run_application(Time now) override;
    void serve(End& end);
};

}  // namespace pawl::sim
