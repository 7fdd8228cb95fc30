#pragma once

#include "lib/fttcp/lane.hh"
#include "tests/sim/fttcp_server.hh"
#include "tests/sim/world.hh"

namespace pawl::sim {

// Makes one of a world's nodes wrap a server, in place of its proxy.
struct Wrapping {
    Wrapping(World& world, NodeHost& host, const fttcp::Settings& settings,
             const FakeServer::Setup& setup)
        : server(std::make_shared<FakeServer>(world.network, world.random, setup)) {
        server->wake_node = [this] { lane->mark_changed(); };
        host.shard.services.clear();
        host.config.make_lane = [this, settings](const hatcp::LaneSetting& setting) {
            auto new_disk = std::make_unique<MemoryDisk>();
            disk = new_disk.get();
            auto new_lane =
                std::make_unique<fttcp::Lane>(setting, settings, server, std::move(new_disk));
            lane = new_lane.get();
            return new_lane;
        };
    }
    Wrapping(const Wrapping&) = delete;
    Wrapping& operator=(const Wrapping&) = delete;

    std::shared_ptr<FakeServer> server;
    // Those of the node's latest start.
    fttcp::Lane* lane = nullptr;
    MemoryDisk* disk = nullptr;
};

}  // namespace pawl::sim
