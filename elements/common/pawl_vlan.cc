#include <click/config.h>

#include "elements/common/pawl_vlan.hh"

#include <click/args.hh>
#include <click/error.hh>
#include <cstring>

#include "elements/common/offload_anno.hh"
#include "lib/net/wire.hh"

CLICK_DECLS

using pawl::VlanTag;

namespace {

// Signed, for distances.
constexpr int tag_size = VlanTag::size;
constexpr int header_size = pawl::EthernetHeader::size;

// Moves the start of an unfinished checksum. False if it would lie outside the frame's payload.
bool shift_checksum(Packet* packet, int distance) {
    pawl::Offload offload = offload_anno(packet);
    if (offload.checksum != pawl::Offload::Checksum::partial) return true;
    const int start = offload.checksum_start + distance;
    if (start < header_size || start > UINT16_MAX) return false;
    offload.checksum_start = start;
    set_offload_anno(packet, offload);
    return true;
}

}  // namespace

int PawlVLAN::configure(Vector<String>& conf, ErrorHandler* errh) {
    int id = 0;
    if (Args(conf, this, errh).read_mp("ID", id).complete() < 0) return -1;
    if (id < 1 || id > VlanTag::max_id) {
        return errh->error("ID must be from 1 to %d", VlanTag::max_id);
    }
    id_ = id;
    return 0;
}

void PawlVLAN::add_handlers() {
    drops_.expose(this, "drops");
    add_metrics_handlers(this);
}

void PawlVLAN::report(pawl::Exposition& out) {
    out.counter("vlan_drops", "Frames whose tag could not be changed.", drops_.value());
}

void PawlVLAN::push_packets(int port, PacketList& packets) {
    PacketList changed;
    PacketList foreign;
    while (Packet* packet = packets.pop_front()) {
        if (port == from_link && !has_own_tag(packet)) {
            foreign.append(packet);
        } else if (Packet* frame = port == from_link ? remove_tag(packet) : add_tag(packet)) {
            frame->set_mac_header(frame->data());
            changed.append(frame);
        } else {
            drops_.add(1);
        }
    }
    emit(others, foreign);
    emit(port, changed);
}

bool PawlVLAN::has_own_tag(const Packet* packet) const {
    return VlanTag::id_in({packet->data(), packet->length()}) == id_;
}

Packet* PawlVLAN::add_tag(Packet* packet) const {
    if (packet->length() < header_size || !shift_checksum(packet, tag_size)) {
        packet->kill();
        return nullptr;
    }
    WritablePacket* frame = packet->push(tag_size);
    if (frame == nullptr) return nullptr;
    std::memmove(frame->data(), frame->data() + tag_size, VlanTag::at);
    VlanTag::write({frame->data(), frame->length()}, id_);
    return frame;
}

Packet* PawlVLAN::remove_tag(Packet* packet) {
    if (!shift_checksum(packet, -tag_size)) {
        packet->kill();
        return nullptr;
    }
    WritablePacket* frame = packet->uniqueify();
    if (frame == nullptr) return nullptr;
    std::memmove(frame->data() + tag_size, frame->data(), VlanTag::at);
    frame->pull(tag_size);
    return frame;
}

CLICK_ENDDECLS
EXPORT_ELEMENT(PawlVLAN)
ELEMENT_MT_SAFE(PawlVLAN)
