#include "tests/sim/world.hh"

#include "lib/hatcp/proxy.hh"

namespace pawl::sim {
namespace {

// With a second address, since one has too few ports for the largest runs.
InterfaceConfig interface_at(const IpAddress& address, const tcp::Config& tcp) {
    return {.address = {address, 24},
            .sources = {address, IpAddress::v4(address.to_v4() + 1)},
            .mac = InterfaceConfig::virtual_mac(address),
            .mtu = static_cast<uint16_t>(tcp.mss + 40),
            .offload = tcp.segmentation_offload};
}

Endpoint sync_endpoint(size_t machine) {
    return {IpAddress::v4(0x0a010001 + machine), 7400};
}

const Endpoint witness_endpoint = sync_endpoint(100);

}  // namespace

World::World(const Setup& setup)
    : random(setup.seed),
      client(network, checker, interface_at(IpAddress::v4(0x0a00000a), setup.client), setup.client,
             Secret(random.bytes<16>())),
      server(network, checker, interface_at(backend.address, setup.server), setup.server,
             Secret(random.bytes<16>())),
      witness(network, random, witness_endpoint) {
    server.listen(backend.port, [this] { return server_script; });
    witness.key = random.bytes<32>();
    if (setup.witness) witness.power_on();
    while (nodes.size() < setup.nodes) add_node();
    for (size_t index = 0; index < nodes.size(); ++index) {
        NodeHost& host = nodes[index];
        host.config = {.key = witness.key,
                       .own_mac = {2, 0, 0, 0, 1, static_cast<uint8_t>(index)},
                       .sync = sync_endpoint(index),
                       .priority = static_cast<uint16_t>(200 - 50 * index),
                       .strict = setup.strict,
                       .snoop = setup.snoop,
                       .unicast = setup.unicast,
                       .output_commit = setup.output_commit};
        for (size_t other = 0; other < nodes.size(); ++other) {
            if (other != index) host.config.peers.push_back(sync_endpoint(other));
        }
        if (setup.witness) host.config.witness = witness_endpoint;
        host.shard = {interface_at(service.address, setup.proxy),
                      setup.proxy,
                      {hatcp::Proxy::service(service.port, {backend})},
                      {.count = setup.shards, .seed = setup.seed}};
        host.shard.services[0].offloads = setup.offloads;
        host.sync_address = host.config.sync.address;
        if (setup.snoop) host.mirror = host.shard.interface.mac;
    }
}

NodeHost& World::add_node() {
    return nodes.emplace_back(std::string(1, "abcd"[nodes.size()]), network, random, journal);
}

bool World::start() {
    for (NodeHost& host : nodes) host.power_on();
    const bool formed = run_until([this] { return is_protected(); }, 1min);
    ever_stateless = false;
    return formed;
}

bool World::run_until(const std::function<bool()>& done, Duration patience) {
    const Time limit = network.now() + patience;
    while (!done()) {
        if (!network.step(limit)) return false;
        ever_stateless |= count(hatcp::Role::primary) == 0 && count(hatcp::Role::replica) == 0;
    }
    return true;
}

void World::run_for(Duration duration) {
    run_until([] { return false; }, duration);
}

std::string World::finish() {
    run_for(1ms);  // Connections that were just asked for do not count yet.
    run_until([this] { return checker.all_ended() || !checker.wrong_byte().empty(); });
    return checker.verdict();
}

bool World::is_protected() {
    const hatcp::Primary* leader = primary().running() ? primary().node().primary() : nullptr;
    if (leader == nullptr || !leader->is_protected() || !leader->is_serving()) return false;
    const size_t in_sync = std::ranges::count(leader->seats(), hatcp::Primary::Seat::Stage::in_sync,
                                              &hatcp::Primary::Seat::stage);
    return in_sync + 1 == nodes.size() && count(hatcp::Role::replica) == in_sync;
}

unsigned World::count(hatcp::Role role) const {
    return std::ranges::count_if(nodes, [&](const NodeHost& host) { return host.is(role); });
}

NodeHost& World::primary() {
    for (NodeHost& host : nodes) {
        if (host.is(hatcp::Role::primary)) return host;
    }
    return a;
}

void World::note(std::string_view event) {
    journal += stamped(network.now(), event);
}

}  // namespace pawl::sim
