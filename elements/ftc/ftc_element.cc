#include <click/config.h>

#include "elements/ftc/ftc_element.hh"

#include <click/error.hh>
#include <cstring>

#include "elements/common/element_clock.hh"
#include "elements/common/make_way.hh"
#include "elements/common/plain_packets.hh"

CLICK_DECLS

void* FTCElement::cast(const char* type) {
    return std::strcmp(type, "FTCElement") == 0 ? this : PawlElement::cast(type);
}

bool FTCElement::join(pawl::StateHost& region) {
    if (region_ == nullptr) region_ = &region;
    return region_ == &region;
}

int FTCElement::initialize(ErrorHandler*) {
    host();  // Before any thread can ask for it.
    upkeep_timer_.initialize(this);
    upkeep_timer_.schedule_now();
    return 0;
}

void FTCElement::add_handlers() {
    aborts_.expose(this, "aborts");
    add_metrics_handlers(this);
}

void FTCElement::report(pawl::Exposition& out) {
    report_drops(out, "aborts", aborts_.value());
    if (const auto state = host().store()) report_state(out, *state);
}

void FTCElement::report_drops(pawl::Exposition& out, std::string_view reason, uint64_t packets) {
    out.counter("middlebox_drops", "Packets that a middlebox dropped on this node.", packets,
                {{"reason", reason}});
}

void FTCElement::report_flows(pawl::Exposition& out, uint64_t flows) {
    out.gauge("middlebox_flows", "Flows in this node's copy of the state.", flows);
}

void FTCElement::run_timer(Timer*) {
    host().do_upkeep([this](Upkeep& access) { upkeep(access); });
    upkeep_timer_.schedule_after_msec(pawl::to_milliseconds(Upkeep::interval));
}

void FTCElement::push_packets(int port, PacketList& packets) {
    if (region_ != nullptr) {
        process_in_region(port, packets);
    } else {
        process_alone(port, packets);
    }
}

void FTCElement::process_in_region(int port, PacketList& packets) {
    Transaction* transaction = region_->open_transaction();
    if (transaction == nullptr) return aborts_.add(packets.size());
    while (Packet* next = packets.pop_front()) {
        FTCPacket packet(port, next);
        int output = drop;
        if (!transaction->guard([&] { output = process(*transaction, packet); })) {
            return aborts_.add(1);
        }
        PacketList results;
        packet.move_into(results);
        emit(output, results);
    }
}

// Packets gather for as long as they choose the same output.
void FTCElement::process_alone(int port, PacketList& packets) {
    host();
    aborts_.add(make_plain(packets));
    const pawl::Time now = steady_now();
    PacketList gathered;
    int gathered_for = drop;
    while (Packet* next = packets.pop_front()) {
        mark_ip_header_of_frame(next);
        PacketOriginal original(next, local_->is_threaded());
        std::optional<FTCPacket> packet;
        int output = drop;
        const auto outcome = local_->transact(now, [&](Transaction& transaction) {
            output = process(transaction, packet.emplace(port, original.take_for_attempt()));
        });
        if (outcome != pawl::state::Outcome::committed) {
            aborts_.add(1);
        } else if (packet && output != drop) {
            if (output != gathered_for) emit(std::exchange(gathered_for, output), gathered);
            packet->move_into(gathered);
        }
    }
    emit(gathered_for, gathered);
}

pawl::StateHost& FTCElement::host() {
    if (region_ != nullptr) return *region_;
    if (!local_) local_ = LocalState::of(router());
    return *local_;
}

std::string FTCElement::table_name(std::string_view part) const {
    return std::string(name().c_str()).append(".").append(part);
}

std::shared_ptr<pawl::state::Store> FTCElement::store() {
    auto held = host().store();
    return held ? held : std::make_shared<pawl::state::Store>(0);
}

int FTCElement::change_state(ErrorHandler* errh, const std::function<bool(Upkeep&)>& change) {
    bool changed = false;
    if (!host().do_upkeep([&](Upkeep& access) { changed = change(access); })) {
        return errh->error("this node is not running the middlebox: send the change to its head");
    }
    return changed ? 0 : errh->error("the change was not completed: a table or the log is full");
}

CLICK_ENDDECLS
