#include "tests/sim/chain/host.hh"

#include <fmt/core.h>

#include <list>

#include "tests/sim/chain/world.hh"

namespace pawl::sim::chain {
namespace {

constexpr size_t batch_size = 32;
constexpr size_t queue_size = 256;  // For the edges, and again for the ring.

}  // namespace

Host::Host(World& world, const MacAddress& mac, unsigned number)
    : world_(world),
      mac_(mac),
      name_(fmt::format("node {}", number)),
      origin_(world.random.percent(20) ? 0us : world.random.between(0us, 1000h)),
      queues_(number < world.setup.threads.size()
                  ? world.setup.threads[number]
                  : world.random.between(1, world.setup.most_threads)),
      buffers_{ftc::Buffer<Packet>(world.setup.buffer_size),
               ftc::Buffer<Packet>(world.setup.buffer_size)} {
    node_ = std::make_unique<ftc::Node>(ftc::NodeConfig{
        .shape = world.setup.shape,
        .chain = world.chain,
        .incarnation = number + 1,
        .control = {IpAddress::v4(0x0a4e0000 + number), 7500},
        .mac = mac,
        .threads = static_cast<unsigned>(queues_.size()),
        .log = [this](std::string_view line) { world_.note(fmt::format("{}: {}", name_, line)); }});
}

bool Host::is_awake() const {
    return is_on() && world_.now() >= paused_until_;
}

void Host::pause(Duration duration) {
    world_.note(fmt::format("{} pauses for {} us", name_, duration.count()));
    paused_until_ = world_.now() + duration;
}

void Host::power_off() {
    world_.note(name_ + " loses power");
    last_metrics_ = node_->metrics();
    node_.reset();
}

Time Host::clock() const {
    return world_.now() + origin_;
}

uint64_t Host::counter(std::string_view name) const {
    for (const Metric& metric : is_on() ? node_->metrics() : last_metrics_) {
        if (metric.name == name) return metric.value;
    }
    throw std::invalid_argument(fmt::format("there is no counter {}", name));
}

void Host::deliver(Packet bytes, std::optional<ftc::Side> side) {
    auto& queue = queues_[world_.random.next() % queues_.size()];
    size_t& backlog = backlogs_[side.has_value()];
    if (backlog == queue_size) {
        ++world_.tally.overruns;
        return;
    }
    ++backlog;
    queue.push_back({std::move(bytes), side});
    wake_at_ = std::min(wake_at_, world_.now() + world_.random.between(0us, world_.setup.latency));
}

void Host::resume(ftc::Epoch epoch) {
    node_->resume(epoch, clock());
    epoch_ = epoch;
    position_ = node_->status(clock()).position.value_or(0);
    next_upkeep_ = world_.now() + world_.random.between(0us, state::Upkeep::interval);
}

Time Host::deadline() const {
    if (!is_on()) return never;
    const Time poll = node_->next_deadline();
    const Time due = std::min({wake_at_, next_upkeep_, poll == never ? never : poll - origin_});
    return std::max({due, paused_until_, busy_until_});
}

// Packets come before the timers, as they may on a machine that wakes from a pause.
void Host::run() {
    busy_until_ = world_.now() + world_.setup.frame_cost * run_batches();
    wake_at_ = queued() > 0 ? world_.now() : never;
    if (world_.now() >= next_upkeep_) {
        next_upkeep_ = world_.now() + state::Upkeep::interval;
        const auto thread = static_cast<unsigned>(world_.random.next() % queues_.size());
        node_->do_upkeep(thread, UINT8_MAX, clock(), *this, [&](state::Upkeep& upkeep) {
            world_.middleboxes.expire({position_, epoch_}, upkeep);
        });
    }
    if (clock() >= node_->next_deadline()) advance_buffers(node_->poll(clock(), *this));
}

void Host::send_frame(Bytes frame) {
    world_.send(*this, {frame.begin(), frame.end()});
}

// Returns the size of the largest.
size_t Host::run_batches() {
    std::list<Batch> batches;
    for (unsigned thread = 0; thread < queues_.size(); ++thread) {
        if (!queues_[thread].empty()) batches.emplace_back(*node_, thread);
    }
    size_t largest = 0;
    while (!batches.empty()) {
        const auto batch = std::next(batches.begin(), world_.random.next() % batches.size());
        largest = std::max(largest, batch->taken);
        if (!advance(*batch)) batches.erase(batch);
    }
    return largest;
}

// Returns whether there is more to do.
bool Host::advance(Batch& batch) {
    ftc::Worker* worker = batch.turn.worker();
    auto& queue = queues_[batch.thread];
    switch (batch.step) {
        case Batch::Step::take:
            --backlogs_[queue.front().side.has_value()];
            if (auto rider = worker ? take(*worker, std::move(queue.front())) : std::nullopt) {
                batch.riders.push_back(std::move(*rider));
            }
            queue.pop_front();
            if (++batch.taken == batch_size || queue.empty()) batch.step = Batch::Step::settle;
            return true;
        case Batch::Step::settle:
            batch.progress = batch.turn.settle();
            batch.step = Batch::Step::dispatch;
            return true;
        case Batch::Step::dispatch:
            advance_buffers(batch.progress);
            for (Rider& rider : batch.riders) {
                if (!worker->pass(rider.ticket, rider.packet.size())) continue;
                if (worker->exits(rider.ticket)) {
                    offer(rider, batch.progress.run);
                } else {
                    forward(*worker, rider);
                }
            }
            batch.step = Batch::Step::flush;
            return true;
        case Batch::Step::flush: batch.turn.flush(clock(), *this);
    }
    return false;
}

std::optional<Host::Rider> Host::take(ftc::Worker& worker, Arrival arrival) {
    Rider rider{{}, std::move(arrival.bytes)};
    if (arrival.side) {
        if (!worker.admit(*arrival.side, rider.packet, clock())) return std::nullopt;
        if (arrival.side == ftc::Side::outside) rider.ticket.direction = ftc::Direction::reply;
    } else {
        const auto passenger = worker.receive(rider.packet, clock(), *this);
        if (!passenger) return std::nullopt;
        const auto start = rider.packet.begin() + ftc::RingFrame::header_size;
        rider = {passenger->ticket, Packet(start, start + passenger->size)};
    }
    if (!world_.middleboxes.process({position_, epoch_}, worker, clock(), rider.ticket,
                                    rider.packet)) {
        return std::nullopt;
    }
    const auto payload = Payload::read(rider.packet);
    if (world_.setup.flaw == Flaw::readers_need_nothing && payload && payload->only_reads) {
        rider.ticket.needs = {};
    }
    return rider;
}

void Host::forward(ftc::Worker& worker, const Rider& rider) {
    const size_t size = rider.packet.size();
    const size_t tailroom = world_.random.pick<size_t>({0, 150, 4096, 4096});
    Packet frame(ftc::RingFrame::header_size + size +
                 worker.outbox().trailer_size(rider.ticket.direction, size, tailroom));
    std::ranges::copy(rider.packet, frame.begin() + ftc::RingFrame::header_size);
    worker.outbox().seal(rider.ticket, size, frame);
    world_.send(*this, std::move(frame));
}

void Host::offer(Rider& rider, uint64_t run) {
    if (world_.setup.flaw == Flaw::no_hold) return world_.release(rider.packet);
    auto& buffer = buffers_[static_cast<size_t>(exit_of(rider.ticket.direction))];
    using Verdict = ftc::Buffer<Packet>::Verdict;
    switch (buffer.offer(rider.packet, rider.ticket.needs, run)) {
        case Verdict::release: return world_.release(rider.packet);
        case Verdict::held: ++world_.tally.held; return;
        case Verdict::full: ++world_.tally.buffer_full; return;
        case Verdict::stale: return world_.ledger.fail("a buffer was ahead of an open turn");
    }
}

void Host::advance_buffers(const ftc::Progress& progress) {
    for (auto& buffer : buffers_) {
        buffer.advance(
            progress, [&](const Packet& packet) { world_.release(packet); },
            [&](const Packet&) { ++world_.tally.discarded; });
    }
}

}  // namespace pawl::sim::chain
