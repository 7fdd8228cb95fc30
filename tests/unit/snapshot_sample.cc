#include "tests/unit/snapshot_sample.hh"

#include <fmt/core.h>
#include <sodium/utils.h>

namespace pawl::hatcp {
namespace {

constexpr int base64 = sodium_base64_VARIANT_ORIGINAL;

struct Kept {
    uint32_t behaviour;
    std::string_view snapshot;
    std::string_view peers;
};

// One for each version, from 1.
constexpr std::array kept = {
#include "tests/unit/samples/snapshot_1.inc"
#include "tests/unit/samples/snapshot_2.inc"
#include "tests/unit/samples/snapshot_3.inc"
#include "tests/unit/samples/snapshot_4.inc"
};

std::vector<uint8_t> decode(std::string_view text) {
    std::vector<uint8_t> bytes(text.size());
    size_t size = 0;
    EXPECT_EQ(sodium_base642bin(bytes.data(), bytes.size(), text.data(), text.size(), "\n", &size,
                                nullptr, base64),
              0);
    bytes.resize(size);
    return bytes;
}

std::string encode(Bytes bytes) {
    std::string text;
    while (!bytes.empty()) {
        std::array<char, 97> line{};
        const size_t count = std::min<size_t>(bytes.size(), 72);
        text += sodium_bin2base64(line.data(), line.size(), bytes.data(), count, base64);
        text += '\n';
        bytes = bytes.subspan(count);
    }
    return text;
}

}  // namespace

ShardConfig offloading_config() {
    ShardConfig config = dual_stack_config();
    config.services.push_back(Proxy::service(offloading_front.port, {first_backend}));
    config.services.back().offloads = {.teardown = true, .splice = true};
    return config;
}

ShardConfig Sample::config_of(uint32_t version) {
    if (version == 1) return proxy_config();
    return version < 4 ? dual_stack_config() : offloading_config();
}

Sample Sample::of_version(uint32_t version) {
    const Kept& sample = kept.at(version - 1);
    return {sample.behaviour, decode(sample.snapshot), decode(sample.peers)};
}

Sample Sample::taken_from(Rig& rig) {
    Writer scene;
    scene(rig.now, rig.peers);
    return {
        behaviour_version, snapshot_of(rig.shard()), {scene.bytes().begin(), scene.bytes().end()}};
}

void Sample::set_scene(Rig& rig) const {
    Reader scene(peers);
    scene(rig.now, rig.peers);
    scene.expect_end();
    rig.peers.index();
}

std::string Sample::text() const {
    return fmt::format(
        "// Written by Sample::text(): the behaviour version, the snapshot, and its peers.\n"
        "Kept{{{}, R\"(\n{})\", R\"(\n{})\"}},\n",
        behaviour, encode(snapshot), encode(peers));
}

}  // namespace pawl::hatcp
