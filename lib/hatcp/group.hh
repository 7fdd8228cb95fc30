#pragma once

#include "lib/channel/log_sender.hh"
#include "lib/hatcp/shard.hh"

// What the two nodes of a replication group say to each other, and what their roles share.

namespace pawl::hatcp {

// A node is `joining` until it holds all that the primary has released.
enum class Role : uint8_t { joining, replica, primary };
std::string_view to_string(Role role);

// The body of a heartbeat.
struct Status {
    enum class Progress : uint8_t { receiving, loaded, abandoned };

    uint32_t behaviour = behaviour_version;
    uint64_t configuration = 0;
    Role role = Role::joining;
    uint16_t priority = 0;
    uint64_t epoch = 0;
    bool settled = false;  // A primary that has accepted connections, and is past its quiet period.
    uint64_t served = 0;   // Segments handled as the primary of this epoch.
    uint32_t stream = 0;   // The log that a primary offers, or that a follower reads. Zero is none.
    Progress progress = Progress::receiving;
    bool hears_sync = false;

    void fields(auto& archive) {
        archive(behaviour, configuration, role, priority, epoch, settled, served, stream, progress,
                hears_sync);
    }
};

// The first byte of a record's control part. A stream is a snapshot and then entries. Somewhere
// among those is `protect`, after which the primary holds its output for the replica.
enum class RecordKind : uint8_t { snapshot_part = 1, snapshot_end = 2, protect = 3, entry = 4 };

// The settings of one node alone.
struct NodeConfig {
    channel::SharedKey key{};
    MacAddress own_mac{};
    uint16_t priority = 100;
    Duration heartbeat = 20ms;
    Duration timeout = 80ms;
    channel::LogSender::Options log{};
    bool expects_peer = true;
    bool output_commit = true;  // Off only to show that a checker notices.
};

// A node's way out. Calls must not block, or call back into the node.
class Host : public channel::Wire {
  public:
    virtual void send_frame(Frame frame) = 0;
    virtual void log(std::string_view message) = 0;
};

struct NodeCounters {
    uint64_t takeovers = 0;
    uint64_t demotions = 0;
    uint64_t joins = 0;
    uint64_t joins_failed = 0;
    uint64_t replicas_lost = 0;
    uint64_t divergences = 0;
    uint64_t entries = 0;
    uint64_t sync_rejected = 0;
    uint64_t sync_retransmits = 0;
    uint64_t malformed_frames = 0;
    uint64_t bad_checksums = 0;
    uint64_t fragments_dropped = 0;
    uint64_t ignored_frames = 0;
    uint64_t backlog_drops = 0;

    void each(auto visit) {
        visit("takeovers", takeovers);
        visit("demotions", demotions);
        visit("joins", joins);
        visit("joins_failed", joins_failed);
        visit("replicas_lost", replicas_lost);
        visit("divergences", divergences);
        visit("entries", entries);
        visit("sync_rejected", sync_rejected);
        visit("sync_retransmits", sync_retransmits);
        visit("malformed_frames", malformed_frames);
        visit("bad_checksums", bad_checksums);
        visit("fragments_dropped", fragments_dropped);
        visit("ignored_frames", ignored_frames);
        visit("backlog_drops", backlog_drops);
    }
};

// The part of a node that outlives its changes of role.
struct Group {
    NodeConfig config;
    ShardConfig shard;
    Host& host;
    channel::Peer peer;
    NodeCounters counters{};
    uint32_t last_stream = 0;
    bool status_changed = false;  // The peer should hear of it before the next heartbeat.
};

// An empty node may have raced one that has state, so at first it resets nothing.
inline constexpr Duration quiet_period = 3s;
// Saving or loading a large snapshot keeps a node silent for much longer than a timeout.
inline constexpr Duration join_patience = 10s;

}  // namespace pawl::hatcp
