#include "tests/sim/chain/world.hh"

#include <fmt/core.h>

namespace pawl::sim::chain {

// The chain's name decides which keys share a partition.
World::World(const Setup& chosen)
    : setup(chosen),
      chain(std::to_string(chosen.seed)),
      random(chosen.seed),
      middleboxes(random, ledger, chosen.workload) {}

Host& World::add_host() {
    MacAddress mac{2, 0, 0, 0, 0, static_cast<uint8_t>(ports_.size())};
    for (const auto& [address, host] : ports_) {
        if (!host->is_on() && random.percent(50)) mac = address;
    }
    hosts_.push_back(std::make_unique<Host>(*this, mac, hosts_.size()));
    return *(ports_[mac] = hosts_.back().get());
}

uint64_t World::counter(std::string_view name) const {
    uint64_t total = 0;
    for (const auto& host : hosts_) total += host->counter(name);
    return total;
}

void World::offer(ftc::Side side, Duration delay, size_t size, bool only_reads) {
    Packet packet = make_packet(middleboxes.draw_flow(side), size, {.only_reads = only_reads});
    flights_.emplace(now_ + delay, Flight{nullptr, side, std::move(packet)});
}

void World::send(Host& from, Packet frame) {
    if (frame.size() > EthernetHeader::size + setup.shape.mtu + ftc::RingFrame::mtu_margin) {
        ledger.fail(fmt::format("{} sent a frame of {} bytes", from.name(), frame.size()));
    }
    ++tally.frames;
    if ((tap && !tap(from, frame)) || random.percent(link.loss_percent)) return;
    for (int copies = random.percent(link.duplicate_percent) ? 2 : 1; copies > 0; --copies) {
        Packet copy = copies > 1 ? frame : std::exchange(frame, {});
        if (random.percent(link.damage_percent)) {
            const size_t reach = random.pick({ftc::RingFrame::header_size, copy.size()});
            const size_t at = random.next() % reach;
            copy[at] ^= 1 << random.next() % 8;
        }
        flights_.emplace(now_ + link.delay + random.between(0us, link.jitter),
                         Flight{&from, std::nullopt, std::move(copy)});
    }
}

void World::release(const Packet& packet) {
    const std::optional<Payload> payload = Payload::read(packet);
    if (!payload) return ledger.fail("a buffer changed a packet");
    ledger.release(payload->last);
    ++tally.released;
}

void World::lose_in_flight(const Host& from) {
    std::erase_if(flights_, [&](const auto& entry) { return entry.second.from == &from; });
}

void World::delay_in_flight(unsigned percent, Duration longest) {
    for (auto& [time, flight] : std::exchange(flights_, {})) {
        const bool is_late = flight.from != nullptr && random.percent(percent);
        flights_.emplace(time + (is_late ? random.between(0us, longest) : 0us), std::move(flight));
    }
}

bool World::is_quiet() const {
    return flights_.empty() && std::ranges::none_of(hosts_, [](const auto& host) {
               return host->is_on() && host->queued() > 0;
           });
}

void World::run_for(Duration duration) {
    run_until([] { return false; }, duration);
}

bool World::run_until(const std::function<bool()>& condition, Duration limit) {
    const Time end = now_ + limit;
    while (!condition()) {
        if (step(end)) continue;
        now_ = end;
        return false;
    }
    return true;
}

void World::note(std::string_view line) {
    journal += stamped(now_, line);
}

// Lands one frame or runs one host. False if nothing is due by `limit`.
bool World::step(Time limit) {
    Time due = flights_.empty() ? never : flights_.begin()->first;
    Host* next = nullptr;
    for (const auto& host : hosts_) {
        const Time deadline = std::max(host->deadline(), now_);
        if (deadline < due) std::tie(due, next) = std::pair(deadline, host.get());
    }
    if (due > limit) return false;
    now_ = due;
    if (next != nullptr) {
        next->run();
    } else {
        land(std::move(flights_.extract(flights_.begin()).mapped()));
    }
    return true;
}

void World::land(Flight flight) {
    Host* to = nullptr;
    if (flight.side) {
        for (const auto& host : hosts_) {
            const bool serves = host->is_on() && host->node().serves(*flight.side, host->clock());
            if (serves && (to == nullptr || random.percent(50))) to = host.get();
        }
    } else {
        const auto port = ports_.find(destination_of(flight.bytes));
        if (port != ports_.end() && port->second->is_on()) to = port->second;
    }
    if (to != nullptr) to->deliver(std::move(flight.bytes), flight.side);
}

}  // namespace pawl::sim::chain
