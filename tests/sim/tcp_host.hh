#pragma once

#include "lib/tcp/stack.hh"
#include "tests/sim/network.hh"

namespace pawl::sim {

// An unreplicated machine with an interface and a TCP stack. A subclass is its application.
class TcpHost : public Machine {
  public:
    void run(Time now) final;
    Time deadline() const override;
    const tcp::Stack& stack() const { return stack_; }

  protected:
    TcpHost(Network& network, const InterfaceConfig& interface, const tcp::Config& tcp,
            const Secret& secret);

    // Once in each run, after the input and the timers.
    virtual void run_application(Time now) = 0;
    std::vector<uint8_t> read_all(tcp::Connection& connection);

    Network& network_;
    InterfaceConfig config_;
    Secret secret_;
    Digest digest_;
    Interface interface_;
    tcp::Stack stack_;

  private:
    void receive(const Frame& frame);
};

}  // namespace pawl::sim
