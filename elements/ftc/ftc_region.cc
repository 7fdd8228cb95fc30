#include <click/config.h>

#include "elements/ftc/ftc_region.hh"

#include <click/args.hh>
#include <click/confparse.hh>
#include <click/error.hh>
#include <click/router.hh>

#include "elements/ftc/ftc_node.hh"
#include "elements/ftc/ftc_packet.hh"
#include "elements/ftc/region_survey.hh"

CLICK_DECLS

using pawl::ftc::Direction;

int FTCRegion::configure_phase() const {
    return FTCNode::attach_phase;
}

int FTCRegion::configure(Vector<String>& conf, ErrorHandler* errh) {
    uint32_t position = 0;
    bool has_position = false;
    String unreplicated;
    if (Args(conf, this, errh)
            .read_mp("NODE", ElementCastArg("FTCNode"), node_)
            .read_p("POSITION", position)
            .read_status(has_position)
            .read("UNREPLICATED", AnyArg(), unreplicated)
            .complete() < 0) {
        return -1;
    }
    if (position >= pawl::ftc::max_middleboxes) {
        return errh->error("POSITION must be from 0 to %u", pawl::ftc::max_middleboxes - 1);
    }
    if (!node_->attach(*this, has_position ? std::optional(position) : std::nullopt)) {
        return errh->error("NODE has another region for this position");
    }
    Vector<String> names;
    cp_spacevec(cp_unquote(unreplicated), names);
    std::set<const Element*> excused;
    for (const String& excused_name : names) {
        const Element* element = router()->find(excused_name, this, errh);
        if (element == nullptr) return -1;
        excused.insert(element);
    }
    visits_ = std::vector<Visit>(click_max_cpu_ids());
    return survey_region(*this, *this, excused, errh);
}

void FTCRegion::add_handlers() {
    stray_drops_.expose(this, "stray_drops");
    add_metrics_handlers(this);
}

void FTCRegion::report(pawl::Exposition& out) {
    out.counter("ftc_stray_drops", "Packets that reached a region outside any transaction.",
                stray_drops_.value());
}

void FTCRegion::visit(pawl::ftc::Worker& worker, Packet* arrival, pawl::ftc::Ticket& ticket,
                      pawl::Time now, std::vector<Departure>& departures) {
    const int port = static_cast<int>(ticket.direction);
    Visit& current = visits_[click_current_cpu_id()];
    PacketOriginal original(arrival, visits_.size() > 1);
    const auto attempt = [&](pawl::state::Transaction& transaction) {
        for (PacketList& results : current.results) results.clear();
        current.transaction = &transaction;
        PacketList packet;
        packet.append(original.take_for_attempt());
        emit(port, packet);
    };
    const bool committed = worker.transact(ticket.needs, now, attempt);
    current.transaction = nullptr;

    for (const Direction direction : {Direction::forward, Direction::reply}) {
        PacketList& results = current.results[static_cast<size_t>(direction)];
        if (!committed) results.clear();
        while (Packet* packet = results.pop_front()) {
            departures.emplace_back(packet, ticket).ticket.direction = direction;
        }
    }
}

void FTCRegion::push_packets(int port, PacketList& packets) {
    Visit& current = visits_[click_current_cpu_id()];
    if (current.transaction == nullptr) return stray_drops_.add(packets.size());
    current.results[port].append_all(packets);
}

std::shared_ptr<pawl::state::Store> FTCRegion::store() {
    return node_->store_of(*this);
}

// A handler that an element calls in mid-transaction would wait for its own thread.
bool FTCRegion::do_upkeep(const Chore& chore) {
    return open_transaction() == nullptr && node_->do_upkeep(*this, chore);
}

pawl::state::Transaction* FTCRegion::open_transaction() {
    return visits_[click_current_cpu_id()].transaction;
}

CLICK_ENDDECLS
EXPORT_ELEMENT(FTCRegion)
ELEMENT_MT_SAFE(FTCRegion)
