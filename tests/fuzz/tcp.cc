// The TCP state machine: alone, under a proxy with AccelTCP's offloads, and in a replicated node.

#include "tests/fuzz/correspondent.hh"
#include "tests/fuzz/meddler.hh"
#include "tests/sim/world.hh"
#include "tests/unit/shard_fixture.hh"
#include "tests/unit/tcp_fixture.hh"

namespace pawl::fuzz {
namespace {

using Recipe = Correspondent::Recipe;

constexpr uint8_t opens = TcpHeader::syn | TcpHeader::ack;  // Without the ACK.
constexpr uint8_t all_options = 15;

tcp::Config tcp_config_from(uint8_t bits) {
    const auto has = [&](int bit) { return (bits >> bit & 1) != 0; };
    tcp::Config config{.mss = 1000, .segmentation_offload = !has(0), .timestamps = !has(1)};
    if (has(2)) config.congestion_control = tcp::CongestionControl::new_reno;
    if (has(3)) config.receive_buffer = config.send_buffer = tcp::starved_buffer;
    if (has(4)) config.max_half_open = 0;
    if (has(5)) config.max_connections = config.max_time_wait = 2;
    if (has(6)) config.memory = 4000;
    return config;
}

enum class StackStep : uint8_t {
    segment,
    wait,
    connect,
    write,
    read,
    shut_down,
    release,
    too_big,
    unreachable,
    takeover,
    count
};

void act_on_connection(tcp::Host& host, StackStep kind, Input& step) {
    if (kind == StackStep::connect) host.connect();
    if (host.held.empty()) return;
    const tcp::Stack::Id id = host.held[step.byte() % host.held.size()];
    tcp::Sender& sender = host.stack.touch(id).sender();
    const size_t size = step.word();
    if (kind == StackStep::write) {
        host.write(id, std::min<size_t>(size, sender.space(host.stack.context())));
    }
    if (kind == StackStep::read) host.read(id, size);
    if (kind == StackStep::shut_down) sender.finish();
    if (kind == StackStep::release) host.release(id);
}

// The fixture checks each byte in both directions, and that no deadline stays in the past.
void run_stack(Input& input) {
    tcp::Host host(tcp_config_from(input.byte()));
    Correspondent peers;
    for (const uint16_t port : {5000, 5001, 5002}) {
        peers.add({tcp::Host::service, {tcp::Host::peer.address, port}});
    }
    for (Input& step : input.steps()) {
        const auto kind = static_cast<StackStep>(step.byte() % static_cast<int>(StackStep::count));
        host.now += kind == StackStep::wait ? pause_from(step) : 1ms;
        if (kind >= StackStep::connect && kind <= StackStep::release) {
            host.round({}, [&] { act_on_connection(host, kind, step); });
        } else {
            host.round([&] {
                if (kind == StackStep::wait) return;
                if (kind == StackStep::takeover) return host.stack.take_over();
                const auto [flow, header, size] = peers.segment(step);
                if (kind == StackStep::segment) return host.receive(flow, header, size);
                if (kind == StackStep::unreachable) {
                    return host.stack.unreachable(flow, header.acknowledgment);
                }
                host.stack.packet_too_big(flow, header.acknowledgment, step.word());
            });
        }
        for (const tcp::Host::Sent& sent : host.sent) peers.hear(sent.flow, sent.header, sent.size);
        require(host.stack.open_count() <= host.stack.config().max_connections,
                "the table keeps to its limit");
    }
}

std::string segment_step(const Recipe& recipe) {
    return chars({0}) + recipe.text();
}

Seeds stack_seeds() {
    const auto act = [](StackStep kind, uint16_t size = 0) { return encoded(kind, false, size); };
    const auto in = segment_step;
    const std::string wait = encoded(StackStep::wait, uint8_t{2}, uint8_t{4});
    Seeds seeds;
    for (const uint8_t config : {0, 16, 15}) {
        seeds.push_back(
            chars({config}) +
            script({in({0, opens, 0, 0, 0, 7}), in({}), in({0, 0, 50, 4}), in({0, 0, 50}),
                    act(StackStep::read, 600), act(StackStep::write, 9000),
                    in({0, 0, 0, 0, -90, Recipe::sack}), wait,
                    chars({7}) + Recipe{.acks = -90}.text() + encoded(uint16_t{600}),
                    act(StackStep::takeover), in({}), in({0, TcpHeader::fin}),
                    act(StackStep::release), in({})}));
        seeds.push_back(chars({config}) +
                        script({act(StackStep::connect), in({3, TcpHeader::syn, 0, 0, 0, 15}),
                                act(StackStep::write, 3000), act(StackStep::shut_down),
                                in({3, TcpHeader::fin, 9, 0, 0, Recipe::timestamps}),
                                act(StackStep::release), wait, in({3, TcpHeader::rst})}));
    }
    return seeds;
}

// The replica is made anew from a snapshot on the way, and must still agree.
void run_offloads(Input& input) {
    hatcp::ShardConfig config = hatcp::dual_stack_config();
    config.tcp = tcp_config_from(input.byte());
    const uint8_t bits = input.byte();
    for (hatcp::Service& service : config.services) {
        service.offloads = {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0, (bits & 9) == 9};
    }
    ShardDriver driver(std::make_unique<hatcp::Shard>(config, Secret()));
    driver.peers.add({hatcp::front, {hatcp::second_backend.address, 5000}});
    driver.peers.add({hatcp::front_v6(), *Endpoint::parse("[2001:db8::2]:5000")});
    auto replica = std::make_unique<hatcp::Shard>(config, Secret());
    size_t until_join = input.byte();
    for (Input& step : input.steps()) {
        const hatcp::Entry entry = driver.entry_for(step);
        driver.apply(entry);
        replica->apply(entry, nullptr);
        if (until_join-- == 0) {
            replica = std::make_unique<hatcp::Shard>(config, hatcp::snapshot_of(*driver.shard));
        }
    }
    require(replica->digest() == driver.shard->digest(), "a replica has the primary's digest");
    require(hatcp::snapshot_of(*replica) == hatcp::snapshot_of(*driver.shard),
            "a replica has the primary's state");
    require(driver.shard->sessions().failures() == 0, "no session throws");
}

Seeds offload_seeds() {
    const auto in = segment_step;
    const std::string tick = encoded(ShardDriver::Step::wait);
    constexpr uint8_t backend = 2;
    constexpr uint8_t stamps = Recipe::timestamps;
    Seeds seeds;
    for (const uint8_t offloads : {0, 2, 7, 15}) {
        for (const uint8_t client : {0, 1}) {
            seeds.push_back(
                chars({0, offloads, 9}) +
                script({in({client, opens, 0, 0, 0, all_options}), tick,
                        in({client, 0, 9, 0, 0, stamps}), tick,
                        in({backend, TcpHeader::syn, 0, 0, 0, all_options}),
                        in({backend, 0, 0, 0, 0, stamps}), tick, in({backend, 0, 20, 0, 0, stamps}),
                        in({client, 0, 5, 0, 0, stamps | Recipe::sack}),
                        encoded(ShardDriver::Step::error) + Recipe{client}.text() + "\1\5\1",
                        encoded(ShardDriver::Step::takeover),
                        in({backend, TcpHeader::fin, 0, 0, 0, stamps}),
                        in({client, TcpHeader::fin, 0, 0, 0, stamps}),
                        in({backend, 0, 0, 0, 0, stamps}), tick + "\3\x40"}));
        }
    }
    return seeds;
}

// Only a node has the fast path, the snooper and the checks before the log.
void run_node(Input& input) {
    const uint8_t bits = input.byte();
    sim::World world({.shards = static_cast<uint16_t>(1 + (bits & 1)),
                      .snoop = (bits & 2) != 0,
                      .offloads = {(bits & 4) != 0, true, (bits & 8) == 0}});
    Meddler meddler(world.network, Edits(input, Meddler::frame_kinds), {&world.a, &world.b});
    world.start();
    world.server_script = Meddler::brief_talk;
    for (int left = 2; left > 0; --left) world.client.connect(sim::service, Meddler::brief_talk);
    meddler.run_for(8ms);
    require(world.b.node().counters().divergences == 0,
            "no segment parts a replica from its primary");
    world.a.power_off();
    meddler.run_for(150ms);
}

}  // namespace

Harnesses tcp_target() {
    return {{"tcp.stack", run_stack, stack_seeds},
            {"tcp.offloads", run_offloads, offload_seeds, 300},
            {"tcp.node", run_node,
             [] {
                 return Meddler::seeds({0, 7, 10}, Meddler::frame_kinds);
             },
             45}};
}

}  // namespace pawl::fuzz
