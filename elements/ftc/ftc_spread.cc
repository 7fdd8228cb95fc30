#include <click/config.h>

#include "elements/ftc/ftc_spread.hh"

#include <click/args.hh>
#include <click/error.hh>
#include <click/straccum.hh>
#include <mutex>

#include "elements/common/ip_anno.hh"
#include "lib/ftc/frame.hh"

CLICK_DECLS

namespace {

// A thread passes on this many packets, and then lets its timers and devices have a turn.
constexpr size_t packets_per_turn = 64;

uint16_t lane_of(const Packet* packet) {
    const pawl::Bytes ip = ip_bytes(packet);
    return ip.empty() ? pawl::ftc::lane_of_frame({packet->data(), packet->length()})
                      : pawl::ftc::lane_of_packet(ip);
}

}  // namespace

int FTCSpread::configure(Vector<String>& conf, ErrorHandler* errh) {
    if (Args(conf, this, errh).read_p("CAPACITY", capacity_).complete() < 0) return -1;
    return capacity_ == 0 ? errh->error("CAPACITY must be at least 1") : 0;
}

void FTCSpread::add_handlers() {
    drops_.expose(this, "drops");
    add_read_handler("counts", read_counts, 0);
    add_metrics_handlers(this);
}

void FTCSpread::report(pawl::Exposition& out) {
    out.counter("ftc_spread_drops", "Packets whose thread's queue was full.", drops_.value());
}

int FTCSpread::initialize(ErrorHandler*) {
    const auto threads = static_cast<int>(click_max_cpu_ids());
    for (int thread = 0; threads > 1 && thread < threads; ++thread) {
        Lane& lane = lanes_.emplace_back(this);
        lane.task.initialize(this, false);
        lane.task.move_thread(thread);
    }
    return 0;
}

void FTCSpread::cleanup(CleanupStage) {
    for (Lane& lane : lanes_) lane.waiting.clear();
}

void FTCSpread::push_packets(int, PacketList& packets) {
    if (lanes_.empty()) return emit(0, packets);

    // Each thread keeps its lists, so that a batch allocates nothing. They are empty between calls.
    thread_local std::deque<PacketList> shares;
    while (shares.size() < lanes_.size()) shares.emplace_back();
    const size_t here = click_current_cpu_id();
    PacketList own;
    while (Packet* packet = packets.pop_front()) {
        const size_t thread = lane_of(packet) % lanes_.size();
        (thread == here ? own : shares[thread]).append(packet);
    }
    for (size_t thread = 0; thread < lanes_.size(); ++thread) {
        if (!shares[thread].empty()) hand_over(lanes_[thread], shares[thread]);
    }
    if (!own.empty()) lanes_[here].count.add(own.size());
    emit(0, own);
}

void FTCSpread::hand_over(Lane& lane, PacketList& packets) {
    bool was_idle = false;
    {
        const std::lock_guard lock(lane.lock);
        was_idle = lane.waiting.empty();
        while (!packets.empty() && lane.waiting.size() < capacity_) {
            lane.waiting.append(packets.pop_front());
        }
    }
    if (was_idle) lane.task.reschedule();
    drops_.add(packets.size());
    packets.clear();
}

bool FTCSpread::drain(Task* task, void* data) {
    Lane& lane = *static_cast<Lane*>(data);
    PacketList packets;
    bool more = false;
    {
        const std::lock_guard lock(lane.lock);
        while (!lane.waiting.empty() && packets.size() < packets_per_turn) {
            packets.append(lane.waiting.pop_front());
        }
        more = !lane.waiting.empty();
    }
    const size_t count = packets.size();
    lane.count.add(count);
    lane.owner->emit(0, packets);
    if (more) task->fast_reschedule();
    return count > 0;
}

String FTCSpread::read_counts(Element* element, void*) {
    StringAccum text;
    for (const Lane& lane : static_cast<FTCSpread*>(element)->lanes_) {
        text << (text.length() > 0 ? " " : "") << lane.count.unparse();
    }
    return text.take_string();
}

CLICK_ENDDECLS
EXPORT_ELEMENT(FTCSpread)
ELEMENT_MT_SAFE(FTCSpread)
