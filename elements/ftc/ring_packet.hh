#pragma once

#include <click/config.h>

#include "elements/common/ip_anno.hh"
#include "elements/common/offload_anno.hh"
#include "elements/common/packet_list.hh"
#include "lib/ftc/worker.hh"

// Click's packets on and off the ring. Both conversions work in the packet's own buffer.

CLICK_DECLS

// A packet that has been through this node's middlebox.
struct Departure {
    Departure(Packet* leaving, const pawl::ftc::Ticket& its) : packet(leaving), ticket(its) {}

    Packet* packet;
    pawl::ftc::Ticket ticket;
};

// Leaves only the packet that the frame carried, marked as CheckIPHeader would mark it.
inline void unwrap(Packet* frame, const pawl::ftc::Passenger& passenger) {
    frame->pull(pawl::ftc::RingFrame::header_size);
    frame->take(frame->length() - passenger.size);
    set_offload_anno(frame, {});
    frame->clear_network_header();
    frame->set_mac_header(frame->data());
    if (passenger.ticket.ip_offset == 0) frame->clear_mac_header();
    mark_ip_header(frame, passenger.ticket.ip_offset);
    if (const pawl::Bytes ip = ip_bytes(frame); !ip.empty() && ip[0] >> 4 == 4) {
        frame->set_dst_ip_anno(IPAddress(htonl(pawl::load<uint32_t>(ip, 16))));
    }
}

// Null if memory has run out.
inline Packet* wrap(Departure& departure, pawl::ftc::Outbox& outbox) {
    auto& [packet, ticket] = departure;
    const size_t size = packet->length();
    ticket.ip_offset = ip_bytes(packet).empty() ? ticket.not_ip : packet->network_header_offset();
    WritablePacket* frame = packet->push(pawl::ftc::RingFrame::header_size);
    if (frame == nullptr) return nullptr;
    frame = frame->put(outbox.trailer_size(ticket.direction, size, frame->tailroom()));
    if (frame == nullptr) return nullptr;
    frame->set_mac_header(frame->data());
    outbox.seal(ticket, size, {frame->data(), frame->length()});
    return frame;
}

// Gathers what a turn sends to the ring, so that it leaves after the turn and in one batch.
struct RingOutput final : pawl::ftc::Wire {
    void send_frame(pawl::Bytes frame) override {
        WritablePacket* packet =
            Packet::make(Packet::default_headroom, frame.data(), frame.size(), 0);
        if (packet == nullptr) return;
        packet->set_mac_header(packet->data());
        frames.append(packet);
    }

    pawl::PacketList frames;
};

CLICK_ENDDECLS
