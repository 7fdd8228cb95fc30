#include "lib/net/interface.hh"

#include <algorithm>

namespace pawl {
namespace {

constexpr size_t transport_start = EthernetHeader::size + Ipv4Header::size;

}  // namespace

MacAddress InterfaceConfig::virtual_mac(const IpAddress& address) {
    MacAddress mac = {0x02, 'P'};
    std::copy_n(&address.bytes()[12], 4, &mac[2]);
    return mac;
}

bool InterfaceConfig::owns(const IpAddress& other) const {
    return other == address.address || std::ranges::find(sources, other) != sources.end();
}

std::vector<IpAddress> InterfaceConfig::owned() const {
    std::vector<IpAddress> all = {address.address};
    std::ranges::remove_copy(sources, std::back_inserter(all), address.address);
    return all;
}

bool InterfaceConfig::reaches(const IpAddress& other) const {
    return other.is_v4() && other.is_unicast() && !owns(other) &&
           (gateway || address.contains(other));
}

void Interface::begin(Time now, std::vector<Frame>* output) {
    now_ = now;
    output_ = output;
}

void Interface::finish() {
    for (const IpAddress& target : neighbours_.due(now_)) {
        emit(arp_frame(
            broadcast_mac,
            {.sender_mac = config_.mac, .sender = config_.address.address, .target = target}));
    }
    output_ = nullptr;
}

void Interface::receive_arp(const ArpPacket& arp) {
    const bool for_us = config_.owns(arp.target);
    if (config_.owns(arp.sender) || (arp.sender_mac[0] & 1) != 0) return;
    if (config_.address.contains(arp.sender)) {
        for (Frame& frame : neighbours_.learn(arp.sender, arp.sender_mac, for_us, now_)) {
            std::ranges::copy(arp.sender_mac, frame.data.writable().begin());
            emit(std::move(frame));
        }
    }
    if (for_us && arp.operation == ArpPacket::Operation::request) {
        emit(arp_frame(arp.sender_mac, {ArpPacket::Operation::reply, config_.mac, arp.target,
                                        arp.sender_mac, arp.sender}));
    }
}

// Routes one packet. `finish_frame` fills in all that follows the IP header, and is not called
// when nobody will see the frame.
void Interface::send_ip(Ipv4Header ip, size_t packets, Bytes header, auto finish_frame) {
    const auto next_hop =
        config_.address.contains(ip.destination) ? ip.destination : config_.gateway;
    if (!next_hop) {
        ++unroutable_;
        return;
    }
    ip.id = next_id_;
    next_id_ += packets;
    const MacAddress* mac = neighbours_.find(*next_hop, now_);

    std::array<uint8_t, transport_start + TcpHeader::max_size> storage{};
    const auto headers = MutableBytes(storage).first(transport_start + header.size());
    EthernetHeader{mac != nullptr ? *mac : MacAddress{}, config_.mac, EthernetHeader::Type::ipv4}
        .write(headers);
    ip.write(headers.subspan(EthernetHeader::size));
    copy_bytes(header, &headers[transport_start]);
    digest_.add(headers);
    if (mac != nullptr && output_ == nullptr) return;

    Frame frame{Slice::allocate(transport_start + ip.payload_size)};
    std::ranges::copy(headers, frame.data.writable().begin());
    finish_frame(frame.data.writable().subspan(transport_start), frame.offload);
    if (mac == nullptr) return neighbours_.hold(*next_hop, std::move(frame), now_);
    output_->push_back(std::move(frame));
}

void Interface::answer_echo(const ParsedFrame& request) {
    if (Ipv4Header::size + request.transport.size() > config_.mtu) return;
    const Ipv4Header ip{request.ip.destination, request.ip.source, Ipv4Header::Protocol::icmp,
                        request.ip.payload_size};
    static constexpr std::array<uint8_t, 4> echo_reply{};  // Type, code and checksum.
    send_ip(ip, 1, echo_reply, [&](MutableBytes message, Offload&) {
        std::ranges::copy(request.transport.subspan(4), &message[4]);
        store<uint16_t>(message, 2, Checksum().add(message).finish());
    });
}

void Interface::send(const Flow& flow, const TcpHeader& header, const Payload& payload) {
    std::array<uint8_t, TcpHeader::max_size> storage{};
    const auto written = MutableBytes(storage).first(header.size());
    header.write(written);
    const Ipv4Header ip{flow.local.address, flow.remote.address, Ipv4Header::Protocol::tcp,
                        static_cast<uint16_t>(written.size() + payload.size)};
    const size_t packets = payload.size == 0 ? 1 : 1 + (payload.size - 1) / payload.segment_size;

    send_ip(ip, packets, written, [&](MutableBytes segment, Offload& offload) {
        if (payload.size != 0) payload.queue->copy_out(payload.offset, segment.last(payload.size));
        Checksum sum = ip.pseudo_header();
        store<uint16_t>(segment, TcpHeader::checksum_offset,
                        config_.offload ? sum.partial() : sum.add(segment).finish());
        if (!config_.offload) return;
        offload = {.checksum = Offload::Checksum::partial,
                   .checksum_start = transport_start,
                   .checksum_offset = TcpHeader::checksum_offset};
        if (packets == 1) return;
        offload.segmentation = Offload::Segmentation::tcp4;
        offload.segment_size = payload.segment_size;
    });
}

void Interface::emit(Frame frame) {
    digest_.add(frame.data.bytes().first(EthernetHeader::size));
    if (output_ != nullptr) output_->push_back(std::move(frame));
}

}  // namespace pawl
