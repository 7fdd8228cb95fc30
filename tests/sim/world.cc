#include "tests/sim/world.hh"

#include <fmt/core.h>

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

}  // namespace

World::World(const Setup& setup)
    : random(setup.seed),
      client(network, checker, interface_at(IpAddress::v4(0x0a00000a), setup.client), setup.client,
             Secret(random.bytes<16>())),
      server(network, checker, interface_at(backend.address, setup.server), setup.server,
             Secret(random.bytes<16>())) {
    server.listen(backend.port, [this] { return server_script; });
    const channel::SharedKey key = random.bytes<32>();
    for (NodeHost* host : {&a, &b}) {
        const bool first = host == &a;
        host->peer = first ? &b : &a;
        host->config = {.key = key,
                        .own_mac = {2, 0, 0, 0, 0, first ? uint8_t{1} : uint8_t{2}},
                        .priority = first ? uint16_t{200} : uint16_t{100},
                        .output_commit = setup.output_commit};
        host->shard = {interface_at(service.address, setup.proxy),
                       setup.proxy,
                       {hatcp::Proxy::service(service.port, {backend})}};
    }
}

bool World::start() {
    a.power_on();
    b.power_on();
    return run_until([this] { return is_protected(); }, 1min);
}

bool World::run_until(const std::function<bool()>& done, Duration patience) {
    const Time limit = network.now() + patience;
    while (!done()) {
        if (!network.step(limit)) return false;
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
    return primary().is(hatcp::Role::primary) && primary().node().is_protected() &&
           replica().is(hatcp::Role::replica);
}

NodeHost& World::primary() {
    return b.is(hatcp::Role::primary) && !a.is(hatcp::Role::primary) ? b : a;
}

void World::note(std::string_view event) {
    journal += fmt::format("{:>10} us  {}\n", network.now().time_since_epoch().count(), event);
}

}  // namespace pawl::sim
