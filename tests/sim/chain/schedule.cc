#include "tests/sim/chain/schedule.hh"

#include <fmt/core.h>

namespace pawl::sim::chain {
namespace {

using Stage = Attempt::Stage;

constexpr std::array stage_names{"fence", "configure", "fetch", "retire", "resume"};

Setup draw_setup(uint64_t seed, Flaw flaw) {
    Random random(~seed);
    const ftc::Shape shape{random.pick<uint8_t>({1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8}),
                           random.pick<uint8_t>({0, 1, 1, 1, 1, 2, 2, 2, 3, 4}),
                           random.pick<uint16_t>({1280, 1500, 1500, 9000})};
    Workload workload{.keys = random.pick({2U, 8U, 40U, 400U}),
                      .capacity = random.pick<size_t>({6, 1000, 1000, 1000, 1000, 1000}),
                      .most_accesses = random.pick({1U, 2U, 5U}),
                      .write_percent = random.pick({5U, 20U, 50U, 100U}),
                      .erase_percent = random.pick({0U, 20U, 50U}),
                      .large_percent = random.pick({0U, 0U, 3U, 10U}),
                      .filter_percent = random.pick({0U, 3U, 15U}),
                      .hairpin_percent = random.pick({0U, 5U, 20U}),
                      .lifetime = random.pick<Duration>({2ms, 1500ms, 1h})};
    if (random.percent(30)) workload.nat = random.next() % shape.middleboxes;
    return {.seed = seed,
            .shape = shape,
            .workload = workload,
            .most_threads = random.pick({1U, 2U, 4U}),
            .buffer_size = random.pick<size_t>({4, 64, 64, 64}),
            .latency = random.pick<Duration>({0us, 30us, 200us}),
            .flaw = flaw};
}

class Schedule {
  public:
    Schedule(uint64_t seed, Flaw flaw) : chain_(draw_setup(seed, flaw)) {}

    ScheduleResult run() {
        world_.note(fmt::format("{} middleboxes, f = {}", shape_.middleboxes, shape_.failures));
        world_.link = {.delay = random_.between(5us, 150us),
                       .jitter = random_.pick<Duration>({0us, 50us, 400us, 2ms}),
                       .loss_percent = random_.pick({0U, 1U, 4U, 12U}),
                       .duplicate_percent = random_.pick({0U, 0U, 5U}),
                       .damage_percent = random_.pick({0U, 0U, 4U})};
        recover();
        for (auto episodes = random_.between(1, 3); episodes > 0 && is_sound(); --episodes) {
            if (!chain_.wait_until_serving()) world_.ledger.fail("the chain does not serve");
            offer_traffic();
            strike();
        }
        if (is_sound()) heal();
        count_events();
        return {chain_.problem(), world_.journal, events_};
    }

  private:
    bool is_sound() const { return chain_.problem().empty(); }
    Host& any_node() { return chain_.at(random_.next() % chain_.size()); }

    // It returns when the first packets have had time to get through, and the last are still to
    // come.
    void offer_traffic() {
        const Duration span = (world_.link.delay + world_.link.jitter / 2 + world_.setup.latency) *
                              chain_.size() * random_.between(2, 5);
        const unsigned reply_percent = random_.pick({0U, 30U, 50U, 90U});
        const size_t full_size = shape_.mtu + ftc::RingFrame::link_headers;
        for (auto packets = random_.between(15, 60); packets > 0; --packets) {
            const auto side =
                random_.percent(reply_percent) ? ftc::Side::outside : ftc::Side::inside;
            const Duration delay = random_.between(0us, span);
            const size_t size = random_.pick<size_t>({64, 64, 64, 256, full_size - 70, full_size});
            world_.offer(side, delay, size, random_.percent(35));
        }
        world_.run_for(random_.between(span / 3, span));
    }

    void strike() {
        const auto choice = random_.next() % 10;
        if (choice == 0) return pause_one();
        if (choice == 1) pause_all();
        if (choice == 2 || (shape_.failures == 0 && !is_reckless_)) {
            ++events_["planned replacements"];
            for (auto count = random_.between(1, 2); count > 0; --count) {
                chain_.plan_replacement(random_.next() % chain_.size());
            }
        } else {
            fail_nodes();
        }
        world_.delay_in_flight(random_.pick({0U, 30U}), 20ms);
        world_.run_for(random_.pick<Duration>({0us, 300us, 5ms}));
        recover();
    }

    void pause_one() {
        ++events_["pauses"];
        const auto duration = random_.pick<Duration>({1ms, 10ms, 80ms});
        any_node().pause(duration);
        world_.run_for(duration);
    }

    // As when the machine under them all is suspended: for less than a lease, or for more.
    void pause_all() {
        ++events_["pauses"];
        const Duration duration = random_.between(400ms, 2500ms);
        for (const auto& host : world_.hosts()) {
            if (host->is_on()) host->pause(duration);
        }
        world_.run_for(duration);
        offer_traffic();
    }

    // Neighbours share the most groups, so they fail together more often than others.
    void fail_nodes() {
        const unsigned most = is_reckless_ ? chain_.size() : shape_.failures;
        const unsigned count = random_.percent(50) ? most : random_.between(1, most);
        std::vector<Host*> victims;
        unsigned position = random_.next() % chain_.size();
        for (unsigned i = 0; i < count; ++i, position += random_.pick({1, 1, 1, 2, 3})) {
            Host* host = &chain_.at(position % chain_.size());
            if (std::ranges::count(victims, host) == 0) victims.push_back(host);
        }
        events_["failures of f nodes at once"] += victims.size() == shape_.failures;
        for (Host* victim : victims) {
            const ftc::Node::Status status = victim->node().status(victim->clock());
            ++events_["failures"];
            if (status.logs + victim->held() > 0) {
                ++events_["failures under traffic"];
                ++events_[fmt::format("failures at position {}", status.position.value_or(0))];
            }
            fail(*victim);
        }
    }

    void fail(Host& victim) {
        if (random_.percent(60)) return chain_.crash(victim);
        ++events_["false alarms"];
        victim.pause(random_.pick<Duration>({0us, 1ms, 5ms, 30ms}));
        chain_.give_up(victim);
    }

    void recover() {
        auto mishaps = random_.pick({0, 0, 1, 2, 4});
        Stage target = draw_stage();
        chain_.recover([&](Stage stage) {
            if (mishaps == 0 || stage != target || !random_.percent(40)) return true;
            --mishaps;
            target = draw_stage();
            return interfere(stage_names.at(static_cast<size_t>(stage)));
        });
    }

    Stage draw_stage() {
        if (!chain_.donors().empty() && random_.percent(30)) return Stage::retire;
        return random_.pick({Stage::fence, Stage::configure, Stage::fetch, Stage::resume});
    }

    bool interfere(const char* stage) {
        const std::vector<Host*> members = chain_.members();
        Host* victim = members.empty() ? nullptr : members[random_.next() % members.size()];
        if (victim == nullptr || random_.percent(25) ||
            !(is_reckless_ || chain_.can_spare(*victim))) {
            ++events_[fmt::format("coordinator crashes at {}", stage)];
            return false;
        }
        ++events_[fmt::format("node failures at {}", stage)];
        fail(*victim);
        return true;
    }

    // Traffic stops with the links as bad as ever. Only then must every packet get through.
    void heal() {
        if (!chain_.wait_until_serving()) world_.ledger.fail("the chain does not serve");
        offer_traffic();
        world_.middleboxes.set({});
        chain_.drain();
        world_.link = {};
        for (const auto& host : world_.hosts()) {
            if (host->is_on() && std::ranges::count(chain_.members(), host.get()) == 0) {
                host->power_off();
            }
        }
        chain_.wait_until_serving();
        const uint64_t released = world_.tally.released;
        world_.offer(ftc::Side::inside);
        world_.offer(ftc::Side::outside);
        chain_.drain();
        if (world_.tally.released != released + 2)
            world_.ledger.fail("a healed chain drops packets");
    }

    void count_events() {
        for (const char* name : {"logs_held", "logs_resent", "logs_refused", "logs_discarded",
                                 "stale_drops", "damaged_drops", "table_full_drops"}) {
            events_[name] = world_.counter(name);
        }
        events_["packets released"] = world_.tally.released;
        events_["packets held"] = world_.tally.held;
        events_["packets discarded"] = world_.tally.discarded;
        events_["full buffers"] = world_.tally.buffer_full;
        events_["hairpins"] = world_.middleboxes.hairpins;
        events_["packets filtered"] = world_.middleboxes.filtered;
        events_["records expired"] = world_.middleboxes.expired;
        events_["writes lost"] = world_.ledger.lost_writes();
        events_["mappings checked"] = world_.ledger.mappings_checked();
        events_["refusals beyond f"] = chain_.tally.losses;
        events_["recoveries beyond f"] = chain_.tally.lucky_recoveries;
        events_["sources lost"] = chain_.tally.sources_lost;
        events_["zombies reused"] = chain_.tally.zombies_reused;
        events_["zombies superseded"] = world_.journal.find("gone on without") != std::string::npos;
    }

    Chain chain_;
    World& world_ = chain_.world;
    Random& random_ = world_.random;
    const ftc::Shape& shape_ = world_.setup.shape;
    const bool is_reckless_ = world_.setup.seed % 8 == 0;
    std::map<std::string, uint64_t> events_;
};

}  // namespace

ScheduleResult run_schedule(uint64_t seed, Flaw flaw) {
    return Schedule(seed, flaw).run();
}

}  // namespace pawl::sim::chain
