#pragma once

#include "lib/hatcp/node.hh"
#include "tests/sim/network.hh"

namespace pawl::sim {

// A machine that runs a Node, with a power switch and a clock of its own.
class NodeHost final : public Machine, private hatcp::Host {
  public:
    NodeHost(std::string name, Network& network, Random& random, std::string& journal);

    void power_on();
    void power_off() { node_.reset(); }
    bool running() const { return node_ != nullptr; }
    bool is(hatcp::Role role) const { return running() && node_->role() == role; }
    hatcp::Node& node() { return *node_; }

    void run(Time now) override;
    Time deadline() const override;

    hatcp::NodeConfig config;
    hatcp::ShardConfig shard;
    NodeHost* peer = nullptr;
    // Sees each datagram that the node sends on the sync link.
    std::function<void(Bytes)> tap;
    // Real time spent in the node, for benchmarks.
    std::chrono::nanoseconds busy{};
    uint64_t frames_received = 0;

  private:
    void send_frame(Frame frame) override { network_.send_frame(*this, frame); }
    void send_sync(Bytes datagrams, size_t datagram_size) override;
    void log(std::string_view message) override;

    std::string name_;
    Network& network_;
    Random& random_;
    std::string& journal_;
    Duration clock_offset_{};
    std::unique_ptr<hatcp::Node> node_;
};

}  // namespace pawl::sim
