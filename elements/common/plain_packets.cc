#include <click/config.h>

#include "elements/common/plain_packets.hh"

#include "elements/common/frame_buffer.hh"
#include "elements/common/offload_anno.hh"
#include "lib/net/segmentation.hh"

CLICK_DECLS

using pawl::Offload;
using pawl::PacketList;

namespace {

// How many bytes of the frame lie before the data. An offload's positions count from there.
size_t stripped_length(const Packet* packet) {
    const bool stripped = packet->has_mac_header() && packet->mac_header() < packet->data();
    return stripped ? packet->data() - packet->mac_header() : 0;
}

std::optional<size_t> ip_offset(const Packet* packet, pawl::Bytes frame) {
    if (!packet->has_network_header()) return pawl::ip_offset_in_frame(frame);
    if (packet->network_header() < frame.data()) return std::nullopt;
    return packet->network_header() - frame.data();
}

// Makes `segment`, a whole frame, look like `original`, which was cut from `frame`.
void copy_layout(Packet* segment, const Packet* original, pawl::Bytes frame) {
    const auto counterpart = [&](const unsigned char* at) {
        return segment->data() + std::min<size_t>(at - frame.data(), segment->length());
    };
    segment->copy_annotations(original);
    if (original->has_mac_header()) segment->set_mac_header(counterpart(original->mac_header()));
    if (original->has_network_header()) {
        const unsigned char* network = counterpart(original->network_header());
        const unsigned char* transport =
            original->has_transport_header() ? counterpart(original->transport_header()) : network;
        segment->set_network_header(network, transport - network);
    }
    segment->pull(original->data() - frame.data());
}

bool append_segments(const Packet* packet, const Offload& offload, PacketList& out) {
    const pawl::Bytes frame(packet->data() - stripped_length(packet), packet->end_data());
    const auto offset = ip_offset(packet, frame);
    const auto segments = offset ? pawl::Segments::of(frame, *offset, offload) : std::nullopt;
    if (!segments) return false;
    for (size_t index = 0; index < segments->count(); ++index) {
        WritablePacket* segment =
            Packet::make(pawl::FrameBuffer::headroom, nullptr, segments->frame_size(index), 0);
        if (!segment) return false;
        segments->write(index, {segment->data(), segment->length()});
        copy_layout(segment, packet, frame);
        out.append(segment);
    }
    return true;
}

bool append_finished(Packet* packet, const Offload& offload, PacketList& out) {
    WritablePacket* writable = packet->uniqueify();
    if (!writable) return false;
    const pawl::MutableBytes frame(writable->data() - stripped_length(writable),
                                   writable->end_data());
    if (!pawl::finish_checksum(frame, offload)) {
        writable->kill();
        return false;
    }
    out.append(writable);
    return true;
}

}  // namespace

size_t make_plain(PacketList& packets) {
    size_t dropped = 0;
    for (size_t left = packets.size(); left > 0; --left) {
        Packet* packet = packets.pop_front();
        const Offload offload = offload_anno(packet);
        set_offload_anno(packet, {});
        if (offload.segmentation != Offload::Segmentation::none) {
            dropped += !append_segments(packet, offload, packets);
            packet->kill();
        } else if (offload.checksum == Offload::Checksum::partial) {
            dropped += !append_finished(packet, offload, packets);
        } else {
            packets.append(packet);
        }
    }
    return dropped;
}

CLICK_ENDDECLS
