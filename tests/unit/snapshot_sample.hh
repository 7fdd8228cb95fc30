#pragma once

#include "tests/unit/shard_fixture.hh"

namespace pawl::hatcp {

inline const Endpoint offloading_front{front.address, 82};

// The dual stack's, and a third proxy at `offloading_front`, which splices.
ShardConfig offloading_config();

// A snapshot that some build once made, and its peers at that moment. They are kept in samples/.
struct Sample {
    uint32_t behaviour = 0;
    Snapshot snapshot;
    std::vector<uint8_t> peers;

    static Sample of_version(uint32_t version);
    static ShardConfig config_of(uint32_t version);
    static Sample taken_from(Rig& rig);
    // Gives the rig the sample's time and peers, but not its shard.
    void set_scene(Rig& rig) const;
    // As a file for samples/.
    std::string text() const;
};

}  // namespace pawl::hatcp
