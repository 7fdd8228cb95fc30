#pragma once

#include <click/config.h>

#include <click/etheraddress.hh>
#include <optional>

#include "elements/common/frame_packet.hh"
#include "elements/ftc/ring_packet.hh"

// The frames between a master and its logger. Their header has the size, the EtherType and the lane
// of a chain's, so that devices and FTCSpread treat the two systems alike.

namespace pawl::ftmb {

struct Header {
    static constexpr size_t size = ftc::RingFrame::header_size;
    static constexpr size_t max_threads = 256;
    enum class Kind : uint8_t { forward, reply, pal };  // The first two carry a packet.

    static std::optional<Header> parse(Bytes frame) {
        const auto ethernet = EthernetHeader::parse(frame);
        if (!ethernet || ethernet->type != EthernetHeader::Type::ring || frame.size() <= size ||
            Kind{frame[kind_at]} > Kind::pal) {
            return std::nullopt;
        }
        return Header{Kind{frame[kind_at]}, frame[thread_at], load<uint16_t>(frame, lane_at),
                      load<uint16_t>(frame, ip_offset_at), load<uint32_t>(frame, number_at)};
    }
    void write(MutableBytes frame, const EthernetHeader& ethernet) const {
        ethernet.write(frame);
        frame[kind_at] = static_cast<uint8_t>(kind);
        frame[thread_at] = thread;
        store<uint16_t>(frame, lane_at, lane);
        store<uint16_t>(frame, ip_offset_at, ip_offset);
        store<uint32_t>(frame, number_at, number);
    }

    Kind kind = Kind::forward;
    uint8_t thread = 0;  // The sender's.
    uint16_t lane = 0;
    uint16_t ip_offset = ftc::Ticket::not_ip;
    // From the logger, the packet's place in that thread's input log. From the master, how many
    // PALs that thread has written, up to this PAL or to this packet's last.
    uint32_t number = 0;

  private:
    enum Offset : size_t {
        kind_at = EthernetHeader::size,
        thread_at = kind_at + 1,
        lane_at = thread_at + 1,
        ip_offset_at = lane_at + 2,
        number_at = ip_offset_at + 2,
    };
};

// A packet access log: this packet was the one to make that access to that variable.
struct Pal {
    static constexpr size_t size = 16;

    static Pal parse(Bytes body) {
        return {body[0],      load<uint32_t>(body, 1), body[5], body[6],
                body[7] != 0, load<uint64_t>(body, 8)};
    }
    void write(MutableBytes body) const {
        body[0] = input_thread;
        store<uint32_t>(body, 1, input_number);
        body[5] = step;
        body[6] = variable;
        body[7] = wrote;
        store<uint64_t>(body, 8, sequence);
    }

    uint8_t input_thread = 0;
    uint32_t input_number = 0;
    uint8_t step = 0;  // Among the packet's accesses.
    uint8_t variable = 0;
    bool wrote = false;
    uint64_t sequence = 0;  // Among the variable's accesses.
};

// One end of the link.
class Link {
  public:
    Link() = default;
    Link(const EtherAddress& own, const EtherAddress& peer) {
        std::copy_n(own.data(), ethernet_.source.size(), ethernet_.source.begin());
        std::copy_n(peer.data(), ethernet_.destination.size(), ethernet_.destination.begin());
    }

    // Nothing if the frame is malformed, or not from the other end.
    std::optional<Header> open(const Packet* frame) const {
        const auto ethernet = EthernetHeader::parse(bytes_of(frame));
        if (!ethernet || ethernet->source != ethernet_.destination) return std::nullopt;
        return Header::parse(bytes_of(frame));
    }
    static void unwrap(Packet* frame, const Header& header) {
        ::unwrap(frame, {{.ip_offset = header.ip_offset}, frame->length() - Header::size});
    }

    // Both add a frame to `frames`, unless memory has run out.
    void wrap(Packet* packet, Header header, PacketList& frames) const {
        header.ip_offset =
            ip_bytes(packet).empty() ? ftc::Ticket::not_ip : packet->network_header_offset();
        seal(packet->push(Header::size), header, frames);
    }
    void add_pal(const Pal& pal, const Header& header, PacketList& frames) const {
        WritablePacket* frame = Packet::make(Header::size + Pal::size);
        if (frame != nullptr) pal.write({frame->data() + Header::size, Pal::size});
        seal(frame, header, frames);
    }

  private:
    void seal(WritablePacket* frame, const Header& header, PacketList& frames) const {
        if (frame == nullptr) return;
        frame->set_mac_header(frame->data());
        header.write({frame->data(), frame->length()}, ethernet_);
        frames.append(frame);
    }

    EthernetHeader ethernet_{{}, {}, EthernetHeader::Type::ring};
};

}  // namespace pawl::ftmb
