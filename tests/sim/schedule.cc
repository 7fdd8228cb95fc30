#include "tests/sim/schedule.hh"

#include "tests/sim/draws.hh"
#include "tests/sim/faults.hh"

namespace pawl::sim {
namespace {

tcp::Config draw_tcp(Random& random) {
    return {.mss = random.pick<uint16_t>({536, 1460, 1460, 8960}),
            .segmentation_offload = random.percent(50),
            .timestamps = random.percent(85),
            .sack = random.percent(85),
            .congestion_control =
                random.pick({tcp::CongestionControl::cubic, tcp::CongestionControl::new_reno}),
            .receive_buffer = random.pick<uint32_t>({4096, 65536, 4 << 20}),
            .send_buffer = random.pick<uint32_t>({4096, 65536, 4 << 20})};
}

Setup draw_setup(uint64_t seed, Weather weather, Flaw flaw, Offloading offloading) {
    Random random(~seed);
    Setup setup{seed, draw_tcp(random), draw_tcp(random), draw_tcp(random),
                flaw != Flaw::no_output_commit};
    // A storm can hold a client's first segment back until its connection has closed. With SYN
    // cookies, in any TCP, that opens the connection a second time.
    if (random.percent(15) && weather == Weather::faults) setup.proxy.max_half_open = 0;
    if (random.percent(10)) setup.proxy.memory = 50'000;
    setup.nodes = random.pick({2, 2, 2, 3, 4});
    setup.shards = random.pick({1, 1, 2, 3});
    setup.strict = random.percent(weather == Weather::disasters ? 50 : 15);
    setup.snoop = random.percent(30);
    setup.unicast = random.percent(20);
    const bool needs_witness = weather == Weather::partitions ||
                               (setup.strict ? setup.nodes > 2 : weather == Weather::disasters);
    setup.witness = needs_witness || random.percent(30);
    if (flaw == Flaw::no_witness) setup.witness = setup.strict = false;
    if (offloading == Offloading::none) return setup;
    setup.offloads = {random.percent(70), random.percent(70), random.percent(85)};
    setup.offloads.lazy = setup.offloads.handshake && random.percent(40);
    // Or most splices would be declined.
    if (random.percent(75)) {
        setup.server.mss = std::max(setup.server.mss, setup.proxy.mss);
        setup.server.timestamps = setup.server.sack = true;
    }
    return setup;
}

constexpr uint64_t longest_stream = 300'000;
// It outlasts most faults.
constexpr Script slow_script = {.length = 4000, .largest_write = 50, .write_pause = 40ms};

class Schedule {
  public:
    Schedule(uint64_t seed, Weather weather, Flaw flaw, Offloading offloading)
        : world_(draw_setup(seed, weather, flaw, offloading)), weather_(weather) {}

    ScheduleResult run() {
        result_.problem = play();
        result_.journal = std::move(world_.journal);
        if (!world_.primary().running()) return result_;
        world_.primary().node().each_shard([&](const hatcp::Shard& shard) {
            add_counters(result_.offloaded, shard.accelerator().counters());
        });
        return result_;
    }

  private:
    std::string play() {
        prepare();
        if (!world_.start()) return "the group never formed";
        const size_t formed = world_.journal.size();
        for (uint64_t round = random_.between(1, 4); round > 0; --round) {
            open_connections();
            world_.run_for(random_.between(0us, random_.pick<Duration>({2ms, 20ms, 300ms})));
            Faults(world_, result_.live_faults).strike(weather_);
            // A node may not have noticed yet, and one more fault now would be two at once.
            world_.run_for(200ms);
            if (!world_.run_until([&] { return is_whole(); }, 2min)) {
                return "protection did not come back";
            }
            if (served_stale()) return "a stale node has served";
            if (weather_ != Weather::disasters && world_.ever_stateless) {
                return "the state was lost";
            }
        }
        // While the only node with state is away, an empty one may serve, and then loses its own.
        const bool interloper = world_.journal.find("nobody serves", formed) != std::string::npos;
        if (weather_ == Weather::disasters || (weather_ == Weather::partitions && interloper)) {
            abandons_streams_ = true;
            world_.run_for(5s);
            if (!world_.checker.wrong_byte().empty()) return world_.checker.wrong_byte();
        } else if (std::string verdict = world_.finish(); !verdict.empty()) {
            return verdict;
        }
        world_.network.data = world_.network.sync = {};
        return converge();
    }

    bool is_whole() {
        return world_.is_protected() && std::ranges::all_of(world_.nodes, [&](NodeHost& host) {
                   return host.paused_until <= world_.network.now();
               });
    }

    bool served_stale() {
        uint64_t found = 0;
        world_.primary().node().each_shard(
            [&](const hatcp::Shard& shard) { found += shard.stack().counters().beyond_log; });
        return found != 0;
    }

    void prepare() {
        world_.network.data = draw_link(random_, 3ms);
        world_.network.sync = draw_link(random_, 1ms);
        if (random_.percent(15)) world_.client.path_mtu = random_.between(576, 1400);
        for (NodeHost& host : world_.nodes) {
            host.config.log = {random_.pick<size_t>({548, 1472, 8972}), random_.percent(20)};
        }
        // At least one side closes first, or both would wait for ever.
        client_closes_first_ = random_.percent(66);
        const bool server_closes_first = !client_closes_first_ || random_.percent(50);
        // A cookie keeps no state to repeat a lost handshake, so there the client speaks first.
        client_may_wait_ = world_.a.shard.tcp.max_half_open != 0 &&
                           !world_.a.shard.services[0].offloads.handshake && random_.percent(30);
        world_.server.listen(backend.port, [this, server_closes_first] {
            Script script = draw_script(random_, longest_stream);
            script.answers = !client_may_wait_ && random_.percent(50);
            script.closes_first = server_closes_first;
            return script;
        });
    }

    void open_connections() {
        for (uint64_t left = random_.between(1, 4); left > 0; --left) {
            Script script = left == 1 && random_.percent(60) ? slow_script
                                                             : draw_script(random_, longest_stream);
            script.answers = client_may_wait_ && random_.percent(50);
            script.closes_first = client_closes_first_;
            world_.client.connect(service, script);
            world_.run_for(random_.between(0us, 2ms));
        }
    }

    static std::vector<uint8_t> snapshot(NodeHost& host) {
        Writer out;
        host.node().each_shard([&](const hatcp::Shard& shard) { shard.save(out); });
        return {out.bytes().begin(), out.bytes().end()};
    }

    bool is_settled() {
        if (!world_.is_protected() || world_.address_owner() != &world_.primary()) return false;
        hatcp::Node& primary = world_.primary().node();
        for (unsigned lane = 0; lane < primary.lanes(); ++lane) {
            const hatcp::Shard& shard = *primary.shard(lane);
            const bool busy = shard.stack().open_count() + shard.sessions().size() +
                                  shard.accelerator().light_flows().open_count() !=
                              0;
            if (busy && !abandons_streams_) return false;
            for (NodeHost& host : world_.nodes) {
                if (host.node().shard(lane)->entries() != shard.entries()) return false;
            }
        }
        return std::ranges::all_of(world_.nodes, [&](NodeHost& host) {
            return snapshot(host) == snapshot(world_.primary());
        });
    }

    // One primary has the address, nothing is left open, and all nodes hold the very same state.
    std::string converge() {
        if (!world_.run_until([&] { return is_settled(); }, 5min)) {
            return "the nodes did not converge";
        }
        return world_.logged("diverged") ? "a replica diverged" : "";
    }

    World world_;
    Weather weather_;
    Random& random_ = world_.random;
    ScheduleResult result_;
    bool client_closes_first_ = true;
    bool client_may_wait_ = false;
    bool abandons_streams_ = false;  // A peer may then never learn that its connection is gone.
};

}  // namespace

ScheduleResult run_schedule(uint64_t seed, Weather weather, Flaw flaw, Offloading offloading) {
    return Schedule(seed, weather, flaw, offloading).run();
}

}  // namespace pawl::sim
