#pragma once

#include <functional>

#include "tests/sim/checker.hh"
#include "tests/sim/tcp_host.hh"

namespace pawl::sim {

// What an application does with one connection.
struct Script {
    uint64_t length = 1000;
    uint64_t largest_write = 1 << 16;
    Duration write_pause{};    // After each write.
    Duration read_delay{};     // Before the first read, which closes the window.
    bool answers = false;      // It writes only once it has read something.
    bool closes_first = true;  // Otherwise it waits for the other's end of stream.
    bool nagle = false;
    bool aborts = false;  // It resets, once all that it wrote is acknowledged.
    uint8_t content = 0;  // As for Checker::open().
};

// An unreplicated client or server, which reports all that it reads to the checker.
class EndHost final : public TcpHost {
  public:
    EndHost(Network& network, Checker& checker, const InterfaceConfig& interface,
            const tcp::Config& tcp, const Secret& secret);

    void listen(uint16_t port, std::function<Script()> next_script);
    void connect(const Endpoint& remote, const Script& script);
    // Makes the nth connection write more, ahead of its pause.
    void nudge(size_t nth);
    void abort(size_t nth) {
        talkers_[nth].script.aborts = true;
        nudge(nth);
    }

    Time deadline() const override;
    size_t conversations() const { return talkers_.size(); }

  private:
    struct Talker {
        Script script;
        Checker::End end;
        std::optional<tcp::Stack::Id> socket;
        Time write_at{};
        Time read_at{};
        uint64_t written = 0;
        bool heard = false;
    };

    void run_application(Time now) override;
    uint32_t add_talker(const Script& script, Time now);
    void talk(uint32_t index, Time now);
    void read(Talker& talker, tcp::Connection& connection);
    void write(Talker& talker, tcp::Connection& connection, Time now);

    Checker& checker_;
    std::function<Script()> next_script_;
    std::vector<std::pair<Endpoint, Script>> to_connect_;
    std::vector<Talker> talkers_;
    TimerWheel alarms_;
};

}  // namespace pawl::sim
