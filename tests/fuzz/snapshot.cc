// Snapshots of every version and function, damaged behind valid checksums and then run.

#include "lib/hatcp/connection_list.hh"
#include "lib/hatcp/shard_loader.hh"
#include "lib/hatcp/snapshot_format.hh"
#include "tests/fuzz/correspondent.hh"
#include "tests/fuzz/edits.hh"
#include "tests/fuzz/scenes.hh"
#include "tests/unit/snapshot_sample.hh"

namespace pawl::fuzz {
namespace {

// An edit's kind is its record's. Zero stands for the snapshot as a whole.
constexpr uint8_t record_kinds = 13;

std::vector<Scene> sample_scenes() {
    std::vector<Scene> scenes;
    for (uint32_t version = hatcp::oldest_snapshot_version; version <= hatcp::snapshot_version;
         ++version) {
        scenes.push_back(
            {hatcp::Sample::config_of(version), hatcp::Sample::of_version(version).snapshot});
    }
    return scenes;
}

Buffer with_edited_records(const Buffer& snapshot, Edits& edits) {
    Writer stream;
    for (Reader blocks(Bytes(snapshot).subspan(hatcp::snapshot_preamble_size));
         !blocks.rest().empty(); blocks.read<uint64_t>()) {
        stream.put_raw(blocks.take(blocks.read_count()));
    }
    Writer edited;
    for (Reader in(stream.bytes()); !in.rest().empty();) {
        const auto kind = in.read<uint8_t>();
        const auto fields_size = in.read<uint32_t>();
        const auto payload_size = in.read<uint32_t>();
        const Bytes original = in.take(fields_size);
        Buffer fields(original.begin(), original.end());
        edits.change(kind, fields);
        edited(kind, static_cast<uint32_t>(fields.size()), payload_size);
        edited.put_raw(fields);
        edited.put_raw(in.take(payload_size));
    }
    Writer sealed;
    sealed.put_raw(Bytes(snapshot).first(hatcp::snapshot_preamble_size));
    uint64_t checksum = 0;
    for_each_piece(edited.bytes(), max_block_size / 2, [&](Bytes block) {
        sealed(static_cast<uint32_t>(block.size()));
        sealed.put_raw(block);
        sealed(checksum = fast_hash(block, checksum));
    });
    return {sealed.bytes().begin(), sealed.bytes().end()};
}

std::unique_ptr<hatcp::Shard> loaded(const hatcp::ShardConfig& config, Bytes bytes, size_t piece) {
    try {
        hatcp::ShardLoader loader(config);
        for_each_piece(bytes, piece, [&](Bytes part) { loader.add(part); });
        return loader.finish();
    } catch (const DecodeError&) {
        return nullptr;
    }
}

// A takeover makes it speak on every connection. Each peer then writes and closes.
void exercise(std::unique_ptr<hatcp::Shard> shard) {
    using Step = ShardDriver::Step;
    hatcp::list_connections(*shard, 0);
    ShardDriver driver(std::move(shard));
    driver.peers.add({hatcp::front, hatcp::second_backend});
    const auto take = [&](const std::string& text) {
        Input step(as_bytes(text));
        return driver.entry_for(step);
    };
    driver.apply(take(encoded(Step::takeover)));
    for (const uint8_t flags : std::initializer_list<uint8_t>{0, TcpHeader::fin}) {
        hatcp::Entry entry = take(encoded(Step::wait));
        for (uint8_t peer = 1; peer < 24; ++peer) {
            const Correspondent::Recipe recipe{peer, flags, 4,
                                               0,    0,     Correspondent::Recipe::timestamps};
            std::ranges::move(take(encoded(Step::segment) + recipe.text()).frames,
                              std::back_inserter(entry.frames));
        }
        driver.apply(entry);
        driver.apply(take(encoded(Step::wait) + "\2\1"));
    }
    driver.apply(take(encoded(Step::wait) + "\3\xff"));
    hatcp::snapshot_of(*driver.shard);
}

void damage(const std::vector<Scene>& scenes, Input& input) {
    const Scene& scene = scenes[input.byte() % scenes.size()];
    const size_t piece = input.byte();
    Edits edits(input, record_kinds);
    const bool has_records = load<uint32_t>(scene.snapshot, 4) > 1;
    Buffer bytes = has_records ? with_edited_records(scene.snapshot, edits) : scene.snapshot;
    edits.change(0, bytes);
    auto shard = loaded(scene.config, bytes, SIZE_MAX / 2);
    require(shard || !input.rest().empty(), "an undamaged snapshot loads");
    if (piece >= 200) {
        const auto other = loaded(scene.config, bytes, piece);
        require(shard ? other && hatcp::snapshot_of(*other) == hatcp::snapshot_of(*shard) : !other,
                "a snapshot means the same however it is cut");
    }
    if (shard) exercise(std::move(shard));
}

Seeds damage_seeds(uint8_t scenes) {
    Seeds seeds;
    for (uint8_t scene = 0; scene < scenes; ++scene) {
        std::ranges::move(Edits::seeds(record_kinds, chars({scene, 0})), std::back_inserter(seeds));
        seeds.push_back(chars({scene, 200}));
    }
    return seeds;
}

void run_samples(Input& input) {
    static const std::vector<Scene> scenes = sample_scenes();
    damage(scenes, input);
}

void run_functions(Input& input) {
    static const std::vector<Scene> scenes{balancer_scene(), socks_scene(), wan_scene()};
    damage(scenes, input);
}

}  // namespace

Harnesses snapshot_target() {
    return {{"snapshot.samples", run_samples, [] { return damage_seeds(hatcp::snapshot_version); },
             150},
            {"snapshot.functions", run_functions, [] { return damage_seeds(3); }, 240}};
}

}  // namespace pawl::fuzz
