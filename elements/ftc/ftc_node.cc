#include <click/config.h>

#include "elements/ftc/ftc_node.hh"

#include <click/error.hh>
#include <cstring>

#include "elements/common/element_clock.hh"
#include "elements/common/element_messages.hh"
#include "elements/common/frame_packet.hh"
#include "elements/common/pawl_args.hh"
#include "elements/ftc/ftc_edge.hh"
#include "elements/ftc/ftc_region.hh"
#include "lib/ftc/readings.hh"

CLICK_DECLS

using pawl::ftc::Direction;
using pawl::ftc::Side;
using pawl::ftc::Ticket;
using pawl::ftc::Worker;

namespace {

constexpr std::array both_sides{Side::inside, Side::outside};

}  // namespace

void* FTCNode::cast(const char* type) {
    if (std::strcmp(type, "EtherAddressOwner") == 0) return static_cast<EtherAddressOwner*>(this);
    return PawlElement::cast(type);
}

bool FTCNode::attach(FTCEdge& edge, Side side) {
    return std::exchange(edges_[static_cast<size_t>(side)], &edge) == nullptr;
}

bool FTCNode::attach(FTCRegion& region, std::optional<unsigned> position) {
    return std::exchange(position ? regions_[*position] : any_region_, &region) == nullptr;
}

int FTCNode::configure(Vector<String>& conf, ErrorHandler* errh) {
    unsigned named = 1;
    for (unsigned position = 0; position < regions_.size(); ++position) {
        if (regions_[position] != nullptr) named = position + 1;
    }
    return settings_.parse(conf, named, this, errh) < 0 ? -1 : assign_positions(errh);
}

int FTCNode::assign_positions(ErrorHandler* errh) {
    const pawl::ftc::Shape& shape = settings_.node.shape;
    for (unsigned position = 0; position < shape.middleboxes; ++position) {
        const char* missing = nullptr;
        for (const Side side : both_sides) {
            if (position == shape.position_of(side) && !edges_[static_cast<size_t>(side)]) {
                missing = side == Side::inside ? "inside" : "outside";
            }
        }
        if (missing != nullptr && regions_[position] != nullptr) {
            return errh->error("position %u needs an FTCEdge(%s, %s)", position, name().c_str(),
                               missing);
        }
        if (missing == nullptr && regions_[position] == nullptr) regions_[position] = any_region_;
    }
    settings_.node.middleboxes = ~positions_of(nullptr);
    return 0;
}

uint8_t FTCNode::positions_of(const FTCRegion* region) const {
    unsigned bits = 0;
    for (size_t i = 0; i < regions_.size(); ++i) bits |= unsigned{regions_[i] == region} << i;
    return bits;
}

int FTCNode::initialize(ErrorHandler* errh) {
    if (reporting_failure(errh, [this] { start(); }) < 0) return -1;
    task_.initialize(this, true);
    timer_.initialize(this);
    return doorbell_ ? add_select(doorbell_->fd(), SELECT_READ) : -1;
}

void FTCNode::start() {
    settings_.complete_from_host();
    doorbell_.emplace();
    pawl::ftc::NodeConfig config = settings_.node;
    config.threads = click_max_cpu_ids();
    config.log = [prefix = std::string(name().c_str())](std::string_view message) {
        click_chatter("%s: %s", prefix.c_str(), std::string(message).c_str());
    };
    scratch_.resize(config.threads);
    control_.emplace(node_.emplace(std::move(config)),
                     pawl::ftc::control::Server::Hooks{steady_now, [this] { wake(); }});
}

void FTCNode::cleanup(CleanupStage) {
    control_.reset();
    if (doorbell_) remove_select(doorbell_->fd(), SELECT_READ);
    node_.reset();
}

// check_in(worker, packet, now, ring) returns the packet's ticket, or nothing to drop it.
// Nothing is pushed out of the node until the turn is over, so no path can lead back into it.
void FTCNode::run_batch(PacketList& packets, auto check_in) {
    if (!node_) return;
    const pawl::Time now = steady_now();
    std::vector<Departure>& departures = scratch_[click_current_cpu_id()].departures;
    RingOutput ring;
    std::array<bool, 2> has_exit{};
    pawl::ftc::Progress progress;
    {
        const auto turn = node_->take_turn(click_current_cpu_id());
        Worker* worker = turn.worker();
        if (worker == nullptr) {
            turn.counters().idle_drops += packets.size();
            return;
        }
        while (Packet* packet = packets.pop_front()) {
            if (std::optional<Ticket> ticket = check_in(*worker, packet, now, ring)) {
                regions_[worker->post().position]->visit(*worker, packet, *ticket, now, departures);
            } else {
                packet->kill();
            }
        }
        progress = turn.settle();
        send_on(*worker, departures, ring);
        turn.flush(now, ring);
        has_exit = {worker->post().has(Side::inside), worker->post().has(Side::outside)};
    }
    for (size_t side = 0; side < edges_.size(); ++side) {
        if (has_exit[side]) edges_[side]->hold(progress, departures);
    }
    departures.clear();
    emit(0, ring.frames);
    for (size_t side = 0; side < edges_.size(); ++side) {
        if (has_exit[side]) edges_[side]->release();
    }
    schedule_if_due(now);
}

// Leaves only those that exit here with a packet.
void FTCNode::send_on(Worker& worker, std::vector<Departure>& departures, RingOutput& ring) {
    for (Departure& departure : departures) {
        if (!worker.pass(departure.ticket, departure.packet->length())) {
            std::exchange(departure.packet, nullptr)->kill();
        } else if (!worker.exits(departure.ticket)) {
            if (Packet* frame = wrap(departure, worker.outbox())) ring.frames.append(frame);
            departure.packet = nullptr;
        }
    }
}

void FTCNode::push_packets(int, PacketList& frames) {
    run_batch(frames, [](Worker& worker, Packet* frame, pawl::Time now, RingOutput& ring) {
        const auto passenger = worker.receive(bytes_of(frame), now, ring);
        if (!passenger) return std::optional<Ticket>();
        unwrap(frame, *passenger);
        return std::optional(passenger->ticket);
    });
}

void FTCNode::admit(Side side, PacketList& packets) {
    run_batch(packets, [side](Worker& worker, Packet* packet, pawl::Time now, RingOutput&) {
        const pawl::Bytes ip = ip_bytes(packet);
        // In a bare IP packet, the bytes of an EtherType are part of an address.
        const bool is_bare = ip.size() == packet->length();
        if (!worker.admit(side, is_bare ? pawl::Bytes() : bytes_of(packet), now)) {
            return std::optional<Ticket>();
        }
        return std::optional(Ticket{side == Side::inside ? Direction::forward : Direction::reply,
                                    pawl::ftc::lane_of_packet(ip)});
    });
}

std::shared_ptr<pawl::state::Store> FTCNode::store_of(const FTCRegion& region) {
    if (!node_) return nullptr;
    const uint8_t positions = positions_of(&region);
    if (std::has_single_bit(positions)) return node_->store(std::countr_zero(positions));
    const std::optional<unsigned> own = node_->status(steady_now()).position;
    return own && (positions >> *own & 1) != 0 ? node_->store(*own) : nullptr;
}

bool FTCNode::do_upkeep(const FTCRegion& region, const pawl::StateHost::Chore& chore) {
    const pawl::Time now = steady_now();
    RingOutput ring;
    if (!node_ ||
        !node_->do_upkeep(click_current_cpu_id(), positions_of(&region), now, ring, chore)) {
        return false;
    }
    emit(0, ring.frames);
    schedule_if_due(now);
    return true;
}

bool FTCNode::serves(Side side) const {
    return node_ && node_->serves(side, steady_now());
}

unsigned FTCNode::served_sides(pawl::Time now) const {
    return node_ ? node_->serves(Side::inside, now) + 2 * node_->serves(Side::outside, now) : 0;
}

void FTCNode::on_serving_change(std::function<void()> listener) {
    listeners_.push_back(std::move(listener));
}

void FTCNode::wake() {
    if (doorbell_) doorbell_->ring();
}

void FTCNode::selected(int, int) {
    if (doorbell_) doorbell_->silence();
    task_.reschedule();
}

void FTCNode::schedule_if_due(pawl::Time now) {
    if (node_ && (node_->next_deadline() < timer_set_for_.load() ||
                  served_sides(now) != announced_sides_.load(std::memory_order_relaxed))) {
        task_.reschedule();
    }
}

bool FTCNode::run_task(Task*) {
    if (!node_) return false;
    const pawl::Time now = steady_now();
    RingOutput ring;
    const pawl::ftc::Progress progress = node_->poll(now, ring);
    emit(0, ring.frames);
    for (FTCEdge* edge : edges_) {
        if (edge == nullptr) continue;
        edge->hold(progress, {});
        edge->release();
    }
    if (const unsigned sides = served_sides(now); announced_sides_.exchange(sides) != sides) {
        for (const auto& listener : listeners_) listener();
    }
    const pawl::Time deadline = timer_set_for_ = node_->next_deadline();
    if (deadline != pawl::never) timer_.schedule_at_steady(steady_timestamp(deadline));
    schedule_if_due(now);  // Another thread may just have compared with the old time.
    return true;
}

void FTCNode::add_handlers() {
    add_reading_handlers(this, pawl::ftc::readings(), [](FTCNode& self, const auto& reading) {
        return self.node_ ? reading.read({*self.node_, steady_now(), self.control_counters()}) : "";
    });
    add_value_handlers<&FTCNode::control_counters>(this);
    add_metrics_handlers(this);
}

pawl::Metrics FTCNode::control_counters() const {
    return control_ ? control_->metrics() : pawl::values_of(pawl::ftc::control::ServerCounters());
}

void FTCNode::report(pawl::Exposition& out) {
    if (!node_) return;
    pawl::ftc::report_node({*node_, steady_now(), {}}, out);
    out.counters("ftc", control_counters(), pawl::ftc::control::ServerCounters::helps);
}

CLICK_ENDDECLS
EXPORT_ELEMENT(FTCNode)
ELEMENT_MT_SAFE(FTCNode)
