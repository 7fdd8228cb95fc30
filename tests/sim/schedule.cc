#include "tests/sim/schedule.hh"

#include "tests/sim/world.hh"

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

Setup draw_setup(uint64_t seed, bool output_commit) {
    Random random(~seed);
    Setup setup{seed, draw_tcp(random), draw_tcp(random), draw_tcp(random), output_commit};
    if (random.percent(15)) setup.proxy.max_half_open = 0;
    if (random.percent(10)) setup.proxy.memory = 50'000;
    return setup;
}

LinkQuality draw_link(Random& random, Duration slowest) {
    const Duration delay = random.between(10us, slowest);
    return {delay, random.pick({0us, 0us, delay / 2}), random.pick({0U, 0U, 1U, 2U, 5U}),
            random.pick({0U, 0U, 2U}), random.pick({0U, 0U, 1U})};
}

Script draw_script(Random& random) {
    const uint64_t length = random.between(Checker::min_length, random.pick({100, 5000, 300'000}));
    return {.length = length,
            .largest_write = 1 + length / random.pick({1, 5, 40}),
            .write_pause = random.between(0us, random.pick<Duration>({0us, 5ms, 50ms})),
            .read_delay = random.percent(20) ? random.between(0us, 1500ms) : 0us,
            .nagle = random.percent(30)};
}

class Schedule {
  public:
    Schedule(uint64_t seed, bool output_commit) : world_(draw_setup(seed, output_commit)) {}

    ScheduleResult run() {
        result_.problem = play();
        result_.journal = std::move(world_.journal);
        result_.bytes = world_.checker.bytes_checked();
        return result_;
    }

  private:
    std::string play() {
        prepare();
        if (!world_.start()) return "the pair never formed";
        for (uint64_t round = random_.between(1, 4); round > 0; --round) {
            open_connections();
            world_.run_for(random_.between(0us, random_.pick<Duration>({2ms, 20ms, 300ms})));
            if (world_.is_protected()) inject_fault();
            if (!world_.run_until([&] { return world_.is_protected(); }, 2min)) {
                return "protection did not come back";
            }
        }
        if (std::string verdict = world_.finish(); !verdict.empty()) return verdict;
        world_.network.data = world_.network.sync = {};
        return converge();
    }

    void prepare() {
        world_.network.data = draw_link(random_, 3ms);
        world_.network.sync = draw_link(random_, 1ms);
        if (random_.percent(15)) world_.client.path_mtu = random_.between(576, 1400);
        for (NodeHost* host : {&world_.a, &world_.b}) {
            host->config.log = {random_.pick<size_t>({548, 1472, 8972}), random_.percent(20)};
        }
        // At least one side closes first, or both would wait for ever.
        client_closes_first_ = random_.percent(66);
        const bool server_closes_first = !client_closes_first_ || random_.percent(50);
        // A cookie keeps no state to repeat a lost handshake, so there the client speaks first.
        client_may_wait_ = world_.a.shard.tcp.max_half_open != 0 && random_.percent(30);
        world_.server.listen(backend.port, [this, server_closes_first] {
            Script script = draw_script(random_);
            script.answers = !client_may_wait_ && random_.percent(50);
            script.closes_first = server_closes_first;
            return script;
        });
    }

    void open_connections() {
        for (uint64_t left = random_.between(1, 4); left > 0; --left) {
            Script script = draw_script(random_);
            script.answers = client_may_wait_ && random_.percent(50);
            script.closes_first = client_closes_first_;
            world_.client.connect(service, script);
            world_.run_for(random_.between(0us, 2ms));
        }
    }

    void inject_fault() {
        NodeHost& victim = random_.percent(70) ? world_.primary() : world_.replica();
        const std::string who = &victim == &world_.a ? "a" : "b";
        // Both shorter and longer than the detection timeout.
        const Duration duration = random_.between(1ms, random_.pick<Duration>({100ms, 600ms}));
        const uint64_t kind = random_.between(0, 9);
        if (kind < 6) {
            world_.note("power off " + who);
            crash(victim, duration);
        } else if (kind < 8) {
            world_.note("pause " + who);
            victim.paused_until = world_.network.now() + duration;
            world_.run_for(duration);
        } else {
            const Link link = kind == 8 ? Link::sync : Link::data;
            world_.note((link == Link::sync ? "cut the sync link of " : "cut the data link of ") +
                        who);
            victim.cut(link) = true;
            world_.run_for(duration);
            victim.cut(link) = false;
        }
        world_.note("healed");
        // A node may not have noticed yet, and one more fault now would be two at once.
        world_.run_for(200ms);
    }

    void crash(NodeHost& victim, Duration duration) {
        if (&victim == &world_.primary() && !world_.checker.all_ended()) ++result_.live_crashes;
        for (const Link link : {Link::sync, Link::data}) {
            if (random_.percent(60)) world_.network.lose_in_flight(victim, link);
        }
        victim.power_off();
        world_.run_for(duration);
        victim.power_on();
    }

    // Nothing is left open, and both nodes hold the very same state.
    std::string converge() {
        const auto snapshot = [](NodeHost& host) {
            Writer out;
            host.node().shard()->save(out);
            return std::vector(out.bytes().begin(), out.bytes().end());
        };
        const auto settled = [&] {
            if (!world_.is_protected()) return false;
            const hatcp::Shard& primary = *world_.primary().node().shard();
            return primary.stack().open_count() == 0 && primary.sessions().size() == 0 &&
                   primary.now() == world_.replica().node().shard()->now() &&
                   snapshot(world_.a) == snapshot(world_.b);
        };
        if (!world_.run_until(settled, 5min)) return "the nodes did not converge";
        return world_.journal.find("diverged") == std::string::npos ? "" : "a replica diverged";
    }

    World world_;
    Random& random_ = world_.random;
    ScheduleResult result_;
    bool client_closes_first_ = true;
    bool client_may_wait_ = false;
};

}  // namespace

ScheduleResult run_schedule(uint64_t seed, bool output_commit) {
    return Schedule(seed, output_commit).run();
}

}  // namespace pawl::sim
