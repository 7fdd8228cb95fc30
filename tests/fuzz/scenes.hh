#pragma once

#include "tests/unit/shard_fixture.hh"

namespace pawl::fuzz {

// A snapshot to damage, and the configuration that loads it.
struct Scene {
    static Scene of(const hatcp::Shard& shard) {
        return {shard.config(), hatcp::snapshot_of(shard)};
    }

    hatcp::ShardConfig config;
    hatcp::Snapshot snapshot;
};

// Each function's, with sessions at several stages.
Scene balancer_scene();
Scene socks_scene();
Scene wan_scene();

}  // namespace pawl::fuzz
