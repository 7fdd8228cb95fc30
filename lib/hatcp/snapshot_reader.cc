#include "lib/hatcp/snapshot_reader.hh"

#include <fmt/core.h>

#include "lib/base/plausible_time.hh"
#include "lib/hatcp/snapshot_format.hh"

namespace pawl::hatcp {
namespace {

[[noreturn]] void refuse(const Flow& flow, std::string_view why) {
    throw SnapshotMismatch(fmt::format("the connection between {} and {} would be lost: {}",
                                       flow.local.to_string(), flow.remote.to_string(), why));
}

}  // namespace

SnapshotReader::SnapshotReader(Shard& shard)
    : shard_(shard),
      stack_(shard.stack_,
             [this](tcp::Stack::Id id) {
                 if (!same_config_) check_connection(id);
                 sessions_.note_connection(id);
                 accelerator_.splices.note_connection(id);
             }),
      sessions_(shard.sessions_),
      accelerator_(shard.accelerator_) {}

void SnapshotReader::explain_damage(auto read) const {
    try {
        read();
    } catch (const SnapshotMismatch&) {
        throw;
    } catch (const DecodeError& error) {
        throw DecodeError(fmt::format("the snapshot is damaged{}: {}",
                                      version_ == 1 ? ", or has other listeners" : "",
                                      error.what()));
    }
}

void SnapshotReader::add(Bytes bytes) {
    if (stage_ == Stage::preamble) bytes = read_preamble(bytes);
    if (version_ == 1) return unread_.append(bytes);
    explain_damage(
        [&] { records_.add(bytes, [this](uint8_t kind, Reader& in) { read_record(kind, in); }); });
}

void SnapshotReader::finish() {
    explain_damage([&] {
        if (version_ == 1) read_version_1();
        if (stage_ != Stage::ended) throw DecodeError("it ends early");
        if (!records_.between_records()) throw DecodeError("bytes are left over");
        if (!shard_.interface_.is_sound()) throw DecodeError("a held frame is impossible");
        if (shard_.now_ != shard_.stack_.context().now) throw DecodeError("its clocks disagree");
        stack_.finish();
        sessions_.finish();
        accelerator_.finish();
    });
    if (!same_config_) check_limits();
}

// Returns what follows it.
Bytes SnapshotReader::read_preamble(Bytes bytes) {
    const size_t count = std::min(bytes.size(), snapshot_preamble_size - unread_.size());
    unread_.append(bytes.first(count));
    if (unread_.size() < snapshot_preamble_size) return {};
    Reader in(unread_.bytes());
    if (in.read<std::array<uint8_t, 4>>() != snapshot_magic) throw DecodeError("not a snapshot");
    in(version_);
    if (version_ < oldest_snapshot_version || version_ > snapshot_version) {
        throw SnapshotMismatch(
            fmt::format("the snapshot is of version {}, and this build reads versions {} to {}",
                        version_, oldest_snapshot_version, snapshot_version));
    }
    unread_.clear();
    stage_ = Stage::head;
    return bytes.subspan(count);
}

void SnapshotReader::prepare(Reader& in) const {
    in.set_version(version_);
    in.limit_times(longest_time);
}

void SnapshotReader::read_record(uint8_t kind, Reader& in) {
    namespace record = snapshot_record;
    if (stage_ != (kind == record::head ? Stage::head : Stage::body)) {
        throw DecodeError("a record is out of place");
    }
    prepare(in);
    switch (kind) {
        case record::head: return read_head(in);
        case record::function: return sessions_.read_function(in);
        case record::connections.object: return stack_.read_connection(in);
        case record::connections.free_ids: return stack_.read_free_ids(in);
        case record::sessions.object: return sessions_.read_session(in);
        case record::sessions.free_ids: return sessions_.read_free_ids(in);
        case record::light_flows.object: return read_light_flow(in);
        case record::light_flows.free_ids: return accelerator_.light_flows.read_free_ids(in);
        case record::splices.object: return accelerator_.splices.read_splice(in);
        case record::splices.free_ids: return accelerator_.splices.read_free_ids(in);
        case record::migration: return read_migration(in);
        case record::end: stage_ = Stage::ended; return;
        default: throw DecodeError("a record is of no known kind");
    }
}

void SnapshotReader::read_head(Reader& in) {
    same_config_ = in.read<uint64_t>() == shard_.config_.digest();
    check_placement(in.read<Placement>());
    shard_.own_fields(in);
    stack_.read_head(in);
    sessions_.read_head(in);
    if (version_ >= 4) accelerator_.read_head(in);
    stage_ = Stage::body;
}

void SnapshotReader::read_migration(Reader& in) {
    if (!shard_.migration_)
        throw SnapshotMismatch("the snapshot is of a cluster, and this node is in none");
    in(*shard_.migration_);
    if (!shard_.migration_->is_sound()) throw DecodeError("its mailbox is impossible");
}

void SnapshotReader::read_light_flow(Reader& in) {
    accelerator_.light_flows.read_flow(in, [&](const acceltcp::LightFlow& light) {
        if (light.is_waiting()) return;
        if (!same_config_) check_flow(light.flow(), light.state() != tcp::State::established);
        if (light.state() != tcp::State::established ||
            shard_.stack_.listener_for(light.flow().local))
            return;
        throw SnapshotMismatch(
            fmt::format("a client has connected to port {}, but this node has no listener there",
                        light.flow().local.port));
    });
}

void SnapshotReader::read_version_1() {
    check_placement({});
    Reader in(unread_.bytes());
    prepare(in);
    shard_.own_fields(in);
    stack_.read_version_1(in);
    sessions_.read_version_1(in);
    in.expect_end();
    stage_ = Stage::ended;
}

// Even where this shard is empty, since another may hold flows that would now be steered here.
void SnapshotReader::check_placement(const Placement& saved) const {
    const Placement& own = shard_.config_.placement;
    if (saved.count != own.count) {
        throw SnapshotMismatch(fmt::format(
            "the snapshot was made with SHARDS {}, and this node has {}", saved.count, own.count));
    }
    if (saved.index != own.index) {
        throw SnapshotMismatch(fmt::format("the snapshot is of shard {}, and not of shard {}",
                                           saved.index, own.index));
    }
    if (saved.seed != own.seed && own.count > 1) {
        throw SnapshotMismatch("the snapshot's flows were dealt to its shards with another seed");
    }
}

void SnapshotReader::check_connection(tcp::Stack::Id id) const {
    const ShardConfig& config = shard_.config_;
    const tcp::Connection& connection = shard_.stack_.connection(id);
    if (connection.ended()) return;
    // A SYN may have come from anywhere, with no way back to it before either.
    check_flow(connection.flow(), !shard_.stack_.awaits_accept(id));
    if (!connection.fits_link(config.tcp)) {
        refuse(connection.flow(),
               fmt::format("its segments do not fit this node's MTU of {}", config.interface.mtu));
    }
}

void SnapshotReader::check_flow(const Flow& flow, bool needs_route) const {
    const ShardConfig& config = shard_.config_;
    if (!config.interface.owns(flow.local.address) && !config.is_transparent()) {
        refuse(flow, flow.local.address.to_string() + " is not an address of this node");
    }
    if (needs_route && !config.interface.next_hop(flow.remote.address)) {
        refuse(flow, "this node has no route to " + flow.remote.address.to_string());
    }
}

void SnapshotReader::check_limits() const {
    const size_t open = shard_.stack_.open_count();
    const size_t limit = shard_.stack_.config().max_connections;
    if (open <= limit) return;
    throw SnapshotMismatch(fmt::format(
        "a shard has {} connections, but this node's MAX_CONNECTIONS leaves it {}", open, limit));
}

}  // namespace pawl::hatcp
