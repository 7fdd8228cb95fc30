#pragma once

#include <fmt/core.h>

#include "lib/cluster/cluster.hh"

namespace pawl::cluster {

// This node's place in one group: its Node, to which it plays the host.
class Cluster::Seat final : private hatcp::Host {
  public:
    Seat(Cluster& cluster, unsigned group, const hatcp::NodeConfig& config,
         const hatcp::ShardConfig& shard, const hatcp::Node::Entropy& entropy, Time now)
        : cluster_(cluster), group_(group), node(config, shard, entropy, *this, now) {}

  private:
    void send_frame(unsigned, Frame frame) override {
        cluster_.send_frame(group_, std::move(frame));
    }
    void send_sync(unsigned, const Endpoint& to, Bytes datagrams, size_t datagram_size) override {
        cluster_.host_.send_sync(1 + group_, to, datagrams, datagram_size);
    }
    void wake(unsigned) override { cluster_.host_.wake(0); }
    void log(std::string_view message) override {
        cluster_.host_.log(fmt::format("group {}: {}", group_, message));
    }
    bool has_carrier() override { return !cluster_.cut_off_ && cluster_.host_.has_carrier(); }
    void ask(unsigned, uint16_t service, const hatcp::Question& question) override {
        cluster_.host_.ask(1 + group_, service, question);
    }

    Cluster& cluster_;
    unsigned group_;

  public:
    hatcp::Node node;
    bool has_input = false;
};

}  // namespace pawl::cluster
