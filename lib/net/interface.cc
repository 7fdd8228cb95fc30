#include "lib/net/interface.hh"

#include <algorithm>

namespace pawl {

MacAddress InterfaceConfig::virtual_mac(const IpAddress& address) {
    MacAddress mac = {0x02, 'P'};
    if (address.is_v4()) {
        store<uint32_t>(mac, 2, address.to_v4());
        return mac;
    }
    // Networks that share a link often end their addresses alike, so all of the address counts.
    const uint64_t hash = fast_hash(address.bytes(), 0);
    mac = {0x06, static_cast<uint8_t>(hash >> 32)};
    store<uint32_t>(mac, 2, hash);
    return mac;
}

std::vector<IpAddress> InterfaceConfig::served() const {
    std::vector<IpAddress> all = {address.address};
    if (second) all.push_back(second->address.address);
    return all;
}

std::vector<IpAddress> InterfaceConfig::owned() const {
    std::vector<IpAddress> all = served();
    for (const IpAddress& source : sources) {
        if (std::ranges::find(all, source) == all.end()) all.push_back(source);
    }
    return all;
}

bool InterfaceConfig::owns(const IpAddress& other) const {
    return other == address.address || (second && other == second->address.address) ||
           std::ranges::find(sources, other) != sources.end();
}

std::optional<InterfaceConfig::Network> InterfaceConfig::network_for(const IpAddress& other) const {
    return other.is_v4() == address.address.is_v4() ? Network{address, gateway} : second;
}

std::vector<IpAddress> InterfaceConfig::sources_for(const IpAddress& remote) const {
    std::vector<IpAddress> found;
    std::ranges::copy_if(sources, std::back_inserter(found),
                         [&](const IpAddress& source) { return source.is_v4() == remote.is_v4(); });
    const auto network = network_for(remote);
    if (found.empty() && network) found.push_back(network->address.address);
    return found;
}

bool InterfaceConfig::is_on_link(const IpAddress& other) const {
    const auto network = network_for(other);
    return network && (network->address.contains(other) || other.is_link_local());
}

std::optional<IpAddress> InterfaceConfig::next_hop(const IpAddress& destination) const {
    if (is_on_link(destination)) return destination;
    const auto network = network_for(destination);
    return network ? network->gateway : std::nullopt;
}

bool InterfaceConfig::reaches(const IpAddress& other) const {
    return other.is_unicast() && !owns(other) && next_hop(other);
}

void Interface::begin(Time now, std::vector<Frame>* output) {
    now_ = now;
    output_ = output;
}

void Interface::finish() {
    for (const IpAddress& target : neighbours_.due(now_)) {
        const auto network = config_.network_for(target);
        if (!network) continue;  // A snapshot from another configuration may hold such a neighbour.
        emit(arp_frame(
            broadcast_mac,
            {.sender_mac = config_.mac, .sender = network->address.address, .target = target}));
    }
    output_ = nullptr;
}

void Interface::receive_arp(const ArpPacket& arp, bool answer) {
    const bool for_us = config_.owns(arp.target);
    if (config_.owns(arp.sender) || !is_unicast(arp.sender_mac)) return;
    // The gateway of a /32 or a /128 is a neighbour too, though outside the prefix.
    if (config_.next_hop(arp.sender) == arp.sender && !arp.sender.is_unspecified() &&
        (arp.overrides || !neighbours_.contradicts(arp.sender, arp.sender_mac))) {
        for (Frame& frame : neighbours_.learn(arp.sender, arp.sender_mac, for_us, now_)) {
            std::ranges::copy(arp.sender_mac, frame.data.writable().begin());
            emit(std::move(frame));
        }
    }
    if (answer && for_us && arp.operation == ArpPacket::Operation::request) {
        emit(arp_frame(arp.sender_mac, {ArpPacket::Operation::reply, config_.mac, arp.target,
                                        arp.sender_mac, arp.sender}));
    }
}

// Routes one packet of either family. `finish_frame` fills in all that follows the IP header, and
// is not called when nobody will see the frame.
void Interface::send_ip(IpHeader ip, size_t packets, Bytes header, auto finish_frame) {
    const auto next_hop = config_.next_hop(ip.destination);
    if (!next_hop) {
        ++unroutable_;
        return;
    }
    const MacAddress* mac = neighbours_.find(*next_hop, now_);
    const size_t transport_start = ip.end_in_frame();
    std::array<uint8_t, EthernetHeader::size + Ipv6Header::size + TcpHeader::max_size> storage{};
    const auto headers = MutableBytes(storage).first(transport_start + header.size());
    ip.id = next_id_;
    if (ip.is_v4()) next_id_ += packets;
    ip.write_in_frame(mac != nullptr ? *mac : MacAddress{}, config_.mac, headers);
    copy_bytes(header, &headers[transport_start]);
    digest_.add(headers);
    if (mac != nullptr && output_ == nullptr) return;

    Frame frame{Slice::allocate(transport_start + ip.payload_size)};
    std::ranges::copy(headers, frame.data.writable().begin());
    finish_frame(frame.data.writable().subspan(transport_start), frame.offload);
    if (mac == nullptr) return neighbours_.hold(*next_hop, std::move(frame), now_);
    output_->push_back(std::move(frame));
}

// `head` has room for the checksum, and is all of the message that enters the digest.
void Interface::send_icmp(const Flow& flow, Bytes head, Bytes rest) {
    const bool v4 = flow.local.address.is_v4();
    const IpHeader ip{flow.local.address, flow.remote.address, v4 ? IpView::icmp : IpView::icmp6,
                      static_cast<uint16_t>(head.size() + rest.size())};
    send_ip(ip, 1, head, [&](MutableBytes message, Offload&) {
        copy_bytes(rest, message.data() + head.size());
        Checksum sum = v4 ? Checksum() : ip.pseudo_header();
        store<uint16_t>(message, IcmpHeader::checksum_offset, sum.add(message).finish());
    });
}

void Interface::answer_echo(const ParsedFrame& request) {
    if (IpHeader::size_for(request.ip.source) + request.transport.size() > config_.mtu) return;
    const bool v4 = request.ip.version == 4;
    const std::array<uint8_t, 4> type_code_checksum = {
        static_cast<uint8_t>(v4 ? IcmpHeader::Type::echo_reply : IcmpHeader::Type::v6_echo_reply)};
    send_icmp({{request.ip.destination}, {request.ip.source}}, type_code_checksum,
              request.transport.subspan(4));
}

void Interface::send_error(const Flow& flow, const IcmpHeader& error, Seq quoted) {
    std::array<uint8_t, IcmpHeader::size> head = {static_cast<uint8_t>(error.type), error.code};
    store<uint16_t>(head, 6, error.next_hop_mtu);
    const auto& [to, from] = flow;
    std::array<uint8_t, Ipv6Header::size + TcpHeader::min_size> storage{};
    const IpHeader ip{from.address, to.address, IpView::tcp, TcpHeader::min_size};
    const auto quote = MutableBytes(storage).first(ip.size() + ip.payload_size);
    ip.write(quote);
    TcpHeader{from.port, to.port, quoted}.write(quote.last(TcpHeader::min_size));
    send_icmp(flow, head, quote);
}

std::optional<MacAddress> Interface::next_hop_mac(const IpAddress& destination) {
    const auto next_hop = config_.next_hop(destination);
    const MacAddress* mac = next_hop ? neighbours_.find(*next_hop, now_) : nullptr;
    return mac != nullptr ? std::optional(*mac) : std::nullopt;
}

void Interface::send(const Flow& flow, const TcpHeader& header, const Payload& payload) {
    std::array<uint8_t, TcpHeader::max_size> storage{};
    const auto written = MutableBytes(storage).first(header.size());
    header.write(written);
    const IpHeader ip{flow.local.address, flow.remote.address, IpView::tcp,
                      static_cast<uint16_t>(written.size() + payload.size)};
    const size_t packets = payload.size == 0 ? 1 : 1 + (payload.size - 1) / payload.segment_size;

    send_ip(ip, packets, written, [&](MutableBytes segment, Offload& offload) {
        payload.copy_to(segment.last(payload.size));
        Checksum sum = ip.pseudo_header();
        store<uint16_t>(segment, TcpHeader::checksum_offset,
                        config_.offload ? sum.partial() : sum.add(segment).finish());
        if (config_.offload) offload = payload.offload_behind(ip);
    });
}

void Interface::emit(Frame frame) {
    digest_.add(frame.data.bytes().first(EthernetHeader::size));
    if (output_ != nullptr) output_->push_back(std::move(frame));
}

}  // namespace pawl
