#include "tests/sim/chain/chain.hh"

#include <fmt/core.h>

namespace pawl::sim::chain {

Chain::Chain(const Setup& setup) : world(setup), posts_(setup.shape.nodes()) {}

std::vector<Host*> Chain::donors() const {
    std::vector<Host*> found;
    for (const Post& post : posts_) {
        if (post.donor != nullptr) found.push_back(post.donor);
    }
    return found;
}

std::vector<Host*> Chain::members() const {
    std::vector<Host*> found = donors();
    for (const Post& post : posts_) {
        if (post.host != nullptr) found.push_back(post.host);
    }
    return found;
}

unsigned Chain::failures() const {
    return std::ranges::count(posts_, nullptr, &Post::keeper);
}

bool Chain::is_filled() const {
    return std::ranges::count(posts_, nullptr, &Post::host) == 0;
}

bool Chain::can_spare(const Host& host) const {
    return failures() < world.setup.shape.failures ||
           std::ranges::count(posts_, &host, &Post::keeper) == 0;
}

void Chain::crash(Host& host) {
    if (world.random.percent(60)) world.lose_in_flight(host);
    host.power_off();
    give_up(host);
}

void Chain::give_up(Host& host) {
    for (unsigned position = 0; position < size(); ++position) {
        Post& post = posts_[position];
        if (post.host != &host && post.donor != &host) continue;
        world.note(fmt::format("{} leaves position {}", host.name(), position));
        (post.host == &host ? post.host : post.donor) = nullptr;
        if (post.keeper == &host) post.keeper = nullptr;
        castoffs_.push_back({&host, position, audits_});
    }
}

void Chain::plan_replacement(unsigned position) {
    Post& post = posts_[position];
    if (post.donor == nullptr) std::swap(post.host, post.donor);
}

void Chain::start() {
    recover();
    world.run_for(10ms);
    drain();
}

void Chain::recover(const Interference& interference) {
    for (bool done = false; !done && problem().empty();) {
        fill_posts();
        try {
            done = try_once(interference) && is_filled();
        } catch (const ftc::Refusal& refusal) {
            world.note(fmt::format("refused: {}", refusal.what()));
            if (accepts_loss_ || failures() <= world.setup.shape.failures) {
                world.ledger.fail(fmt::format("a recovery was refused: {}", refusal.what()));
            }
            accepts_loss_ = true;
            ++tally.losses;
        }
    }
    for (Host* donor : donors()) give_up(*donor);
}

// A castoff's state may count until a recovery has got by without it, so till then it can only go
// back where it was. And if no keeper is left, nothing could tell that its state is out of date.
Host& Chain::find_spare(unsigned position) {
    const auto fits = [&](const Castoff& one) {
        return one.host->is_awake() && (one.position == position || one.audits < audits_) &&
               failures() < size() && world.random.percent(60);
    };
    const auto found = std::ranges::find_if(castoffs_, fits);
    if (found == castoffs_.end()) return world.add_host();
    Host& host = *found->host;
    castoffs_.erase(found);
    tally.zombies_reused += !host.node().report().prefixes.empty();
    return host;
}

bool Chain::is_out_of_date(Host& host) const {
    const ftc::Report report = host.node().report();
    return !report.prefixes.empty() && report.configured < accepted_epoch_;
}

void Chain::fill_posts() {
    for (unsigned position = 0; position < size(); ++position) {
        Host* host = posts_[position].host;
        if (host != nullptr && failures() == size() && is_out_of_date(*host)) give_up(*host);
        if (posts_[position].host != nullptr) continue;
        posts_[position].host = &find_spare(position);
        world.note(fmt::format("{} takes position {}", at(position).name(), position));
    }
    const auto is_awake = [](const Post& post) {
        return post.host->is_awake() && (post.donor == nullptr || post.donor->is_awake());
    };
    world.run_until([&] { return std::ranges::all_of(posts_, is_awake); });
}

bool Chain::try_once(const Interference& interference) {
    std::vector<Host*> ring(size());
    std::ranges::transform(posts_, ring.begin(), &Post::host);
    Attempt attempt(world, ++epoch_, ring, donors(), accepts_loss_);
    while (attempt.stage() < Attempt::Stage::done) {
        const Attempt::Stage stage = attempt.stage();
        if (interference && !interference(stage)) {
            world.note("the coordinator crashes");
            break;
        }
        attempt.step();
        if (stage == Attempt::Stage::fence && attempt.stage() == Attempt::Stage::configure) {
            for (const unsigned group : ftc::Plan(attempt.roster()).lost) lost_.insert(group);
        }
        if (stage <= Attempt::Stage::fetch && attempt.stage() > Attempt::Stage::fetch &&
            attempt.stage() != Attempt::Stage::failed) {
            if (!is_filled()) break;
            accept_state();
        }
        world.run_for(world.random.between(0us, 100us));
    }
    tally.sources_lost += attempt.sources_lost();
    return attempt.stage() == Attempt::Stage::done;
}

// Every node has its state, so the count of failures starts again.
void Chain::accept_state() {
    for (const unsigned group : std::exchange(lost_, {})) world.ledger.write_off(group, epoch_);
    tally.lucky_recoveries += !accepts_loss_ && failures() > world.setup.shape.failures;
    for (Post& post : posts_) post.keeper = post.host;
    accepts_loss_ = false;
    accepted_epoch_ = epoch_;
    audit();
}

void Chain::audit() {
    const ftc::Shape& shape = world.setup.shape;
    std::vector<Ledger::State> states;
    for (unsigned group = 0; group < shape.middleboxes; ++group) {
        std::optional<uint64_t> digest;
        for (unsigned step = 0; step <= shape.failures; ++step) {
            Host& host = at((group + step) % size());
            const auto store = host.node().store(group);
            if (!store) return world.ledger.fail(host.name() + " lacks a copy");
            if (!digest) {
                digest = store->digest();
                states.push_back(world.middleboxes.read(*store));
            } else if (store->digest() != *digest) {
                world.ledger.fail(fmt::format("the copies of middlebox {} differ", group));
            }
        }
    }
    ++audits_;
    world.ledger.audit(epoch_, states);
}

bool Chain::wait_until_serving() {
    const auto serves = [&](ftc::Side side) {
        Host& host = at(world.setup.shape.position_of(side));
        return host.node().serves(side, host.clock());
    };
    return world.run_until([&] { return serves(ftc::Side::inside) && serves(ftc::Side::outside); });
}

void Chain::drain() {
    const auto is_empty = [](const Post& post) {
        return post.host->held() == 0 && post.host->node().status(post.host->clock()).logs == 0;
    };
    if (!world.run_until(
            [&] { return world.is_quiet() && std::ranges::all_of(posts_, is_empty); })) {
        world.ledger.fail("packets or logs did not drain");
    }
    audit();
}

}  // namespace pawl::sim::chain
