#include "tests/sim/faults.hh"

#include <fmt/core.h>

namespace pawl::sim {

void Faults::strike(Weather weather) {
    if (weather != Weather::faults) {
        storm(weather == Weather::disasters);
    } else if (world_.is_protected()) {
        one_at_a_time();
    }
    heal();
}

void Faults::one_at_a_time() {
    NodeHost& victim = draw_victim();
    const bool witnessed = victim.config.witness.has_value();
    const Duration duration = draw_duration();
    const uint64_t kind = random_.between(0, 21);
    if (kind < 6) {
        power_off(victim);
    } else if (kind < 8) {
        power_off_all_but_one();
    } else if (kind < 10) {
        pause(victim, duration);
    } else if (kind < 11) {
        stall(victim, duration);
    } else if (kind < 14) {
        cut(victim, {random_.pick({Link::sync, Link::data})});
    } else if (kind < 15) {
        cut(victim, {Link::sync, Link::data});
    } else if (kind < 17 && witnessed) {
        partition();
    } else if (kind < 18 && witnessed) {
        trouble_witness(duration);
    } else if (kind >= 20) {
        upgrade();
    } else {
        switch_over();
        // The fault may come at any step of it.
        world_.run_for(random_.between(0us, 4 * world_.network.sync.delay));
        if (random_.percent(25)) {
            power_off(victim);
        } else if (random_.percent(25)) {
            pause(victim, duration);
        }
    }
    world_.run_for(duration);
}

void Faults::storm(bool with_power_loss) {
    const bool witnessed = world_.a.config.witness.has_value();
    for (uint64_t left = random_.between(2, 8); left > 0; --left) {
        NodeHost& victim = draw_victim();
        const uint64_t kind = random_.between(0, with_power_loss ? 15 : 11);
        if (kind < 2) {
            pause(victim, draw_duration());
        } else if (kind < 3) {
            stall(victim, draw_duration());
        } else if (kind < 5) {
            cut(victim, {random_.pick({Link::sync, Link::data})});
        } else if (kind < 6) {
            cut(victim, {Link::sync, Link::data});
        } else if (kind < 8) {
            partition();
        } else if (kind < 9) {
            switch_over();
        } else if (kind < 10 && witnessed) {
            trouble_witness(draw_duration());
        } else if (kind < 12) {
            heal();
        } else {
            power_off(victim);
        }
        world_.run_for(random_.between(0us, random_.pick<Duration>({2ms, 100ms, 200ms, 1s})));
    }
}

void Faults::heal() {
    world_.network.mend();
    for (NodeHost& host : world_.nodes) {
        if (!host.running()) host.power_on();
    }
    if (world_.a.config.witness && !world_.witness.running()) world_.witness.power_on();
    world_.note("healed");
}

void Faults::power_off(NodeHost& victim) {
    record(victim.is(hatcp::Role::primary) ? "power off the primary" : "power off a replica",
           victim.name());
    for (const Link link : {Link::sync, Link::data}) {
        if (random_.percent(60)) world_.network.lose_in_flight(victim, link);
    }
    victim.power_off();
}

// At once, or in the middle of the election that the last one caused.
void Faults::power_off_all_but_one() {
    for (size_t running = world_.nodes.size(); running > 1; --running) {
        NodeHost* victim = &draw_victim();
        while (!victim->running()) victim = &draw_victim();
        power_off(*victim);
        const Duration timeout = victim->config.timeout;
        world_.run_for(random_.pick<Duration>({0us, random_.between(timeout * 3 / 4, timeout)}));
    }
}

void Faults::pause(NodeHost& victim, Duration duration) {
    record("pause", victim.name());
    victim.paused_until = world_.network.now() + duration;
}

void Faults::stall(NodeHost& victim, Duration duration) {
    const auto lane = static_cast<unsigned>(random_.next() % victim.shard.placement.count);
    record("stall a thread", fmt::format("{} of {}", lane, victim.name()));
    victim.stall(lane, world_.network.now() + duration);
}

void Faults::cut(NodeHost& victim, std::initializer_list<Link> links) {
    constexpr std::array<std::string_view, 5> ways = {"", "in", "out", "silent", "carrier"};
    const Cut how = random_.pick({Cut::in, Cut::out, Cut::silent, Cut::carrier});
    const std::string_view link = *links.begin() == Link::sync ? "sync" : "data";
    record(fmt::format("cut {}, {}", links.size() == 2 ? "both" : link,
                       ways[static_cast<size_t>(how)]),
           victim.name());
    for (const Link each : links) victim.cut(each) = how;
}

// Both sides still reach the client and the server, and at least one reaches the witness.
void Faults::partition() {
    const uint64_t sides = random_.between(1, (1U << world_.nodes.size()) - 2);
    const bool one_lacks_witness = random_.percent(50);
    std::string names;
    for (size_t one = 0; one < world_.nodes.size(); ++one) {
        if ((sides >> one & 1) == 0) continue;
        names += world_.nodes[one].name();
        if (one_lacks_witness) world_.network.separate(world_.nodes[one], world_.witness);
        for (size_t other = 0; other < world_.nodes.size(); ++other) {
            if ((sides >> other & 1) != 0) continue;
            world_.network.separate(world_.nodes[one], world_.nodes[other]);
        }
    }
    record("partition", names + (one_lacks_witness ? ", without the witness" : ""));
}

void Faults::switch_over() {
    NodeHost& host = world_.primary();
    if (!host.running() || host.paused_until > world_.network.now()) return;
    if (host.node().start_switchover({}, host.clock()).empty()) record("switch over", host.name());
}

// By snapshot, with a pause at some step. The operator then gives all nodes the primary's build.
void Faults::upgrade() {
    NodeHost& old = world_.primary();
    NodeHost& heir = world_.replica();
    ++heir.config.behaviour;
    heir.power_on();
    world_.run_for(300ms);
    if (old.node().start_switchover({true, heir.config.sync}, old.clock()).empty()) {
        record("upgrade", heir.name());
    }
    world_.run_for(random_.between(0us, 10 * world_.network.sync.delay));
    // Much longer, and a node that is left empty would start to serve.
    const Duration duration = random_.between(0us, 400ms);
    pause(*random_.pick({&old, &heir}), duration);
    world_.run_for(1500ms);
    world_.ever_stateless = false;  // A node that has yet to lead from a snapshot is only joining.
    const uint32_t behaviour = world_.primary().config.behaviour;
    for (NodeHost& host : world_.nodes) {
        if (std::exchange(host.config.behaviour, behaviour) != behaviour) host.power_on();
    }
}

void Faults::trouble_witness(Duration duration) {
    const bool dies = random_.percent(50);
    record("trouble the witness", dies ? "power off" : "pause");
    if (dies) return world_.witness.power_off();
    world_.witness.paused_until = world_.network.now() + duration;
}

NodeHost& Faults::draw_victim() {
    if (random_.percent(40)) return world_.primary();
    return world_.nodes[random_.next() % world_.nodes.size()];
}

// Both shorter and longer than the detection timeout.
Duration Faults::draw_duration() {
    return random_.between(1ms, random_.pick<Duration>({100ms, 600ms, 600ms, 2500ms}));
}

void Faults::record(const std::string& fault, const std::string& victim) {
    world_.note(fmt::format("{}: {}", fault, victim));
    if (!world_.checker.all_ended()) ++live_[fault];
}

}  // namespace pawl::sim
