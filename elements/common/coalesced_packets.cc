#include <click/config.h>

#include "elements/common/coalesced_packets.hh"

#include "elements/common/frame_buffer.hh"
#include "elements/common/frame_packet.hh"
#include "lib/net/coalescing.hh"

CLICK_DECLS

namespace {

// Null if memory has run out.
Packet* join_run(const pawl::Coalescer& coalescer, size_t run, const Packet* first) {
    WritablePacket* joined =
        Packet::make(pawl::FrameBuffer::headroom, nullptr, coalescer.frame_size(run), 0);
    if (joined == nullptr) return nullptr;
    joined->copy_annotations(first);
    joined->set_mac_header(joined->data());
    set_offload_anno(joined, coalescer.write(run, {joined->data(), joined->length()}));
    return joined;
}

}  // namespace

size_t coalesce(pawl::PacketList& burst) {
    if (burst.size() < 2 || burst.size() > pawl::Coalescer::max_frames) return 0;
    thread_local pawl::Coalescer coalescer;
    thread_local std::array<pawl::PacketList, pawl::Coalescer::max_frames> runs;
    coalescer.clear();
    while (Packet* packet = burst.pop_front()) {
        runs[coalescer.add(bytes_of(packet), offload_anno(packet))].append(packet);
    }
    size_t made = 0;
    for (size_t run = 0; run < coalescer.runs(); ++run) {
        pawl::PacketList& members = runs[run];
        if (Packet* joined =
                members.size() > 1 ? join_run(coalescer, run, members.front()) : nullptr) {
            members.clear();
            members.append(joined);
            ++made;
        }
        burst.append_all(members);
    }
    return made;
}

CLICK_ENDDECLS
