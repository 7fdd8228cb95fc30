#include "elements/dpdk/sender.hh"

#include <rte_cycles.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "elements/common/frame_packet.hh"
#include "elements/dpdk/buffers.hh"
#include "lib/net/segmentation.hh"
#include "lib/net/tcp_header.hh"

namespace pawl::dpdk {
namespace {

void describe_headers(rte_mbuf* buffer, const Transport& transport) {
    buffer->l2_len = transport.ip_start;
    buffer->l3_len = transport.start - transport.ip_start;
    buffer->ol_flags |= transport.is_v4 ? RTE_MBUF_F_TX_IPV4 : RTE_MBUF_F_TX_IPV6;
}

bool has_work_left(const Packet* packet) {
    const Offload offload = offload_anno(packet);
    return offload.checksum == Offload::Checksum::partial ||
           offload.segmentation != Offload::Segmentation::none;
}

// A device takes a frame's headers at face value, and some stop for good at one that lies.
std::optional<Transport> transport_for_device(Bytes frame, const Offload& offload) {
    const auto transport = Transport::of(frame);
    const bool is_as_said = transport && offload.checksum == Offload::Checksum::partial &&
                            offload.checksum_start == transport->start &&
                            offload.checksum_offset == transport->checksum_offset();
    return is_as_said ? transport : std::nullopt;
}

}  // namespace

std::optional<Transport> Transport::of(Bytes frame) {
    const auto offset = ip_offset_in_frame(frame);
    const auto ip = offset ? IpView::parse(frame.subspan(*offset)) : std::nullopt;
    if (!ip || !ip->has_ports() || ip->is_fragment()) return std::nullopt;
    const bool is_tcp = ip->protocol == IpView::tcp;
    // Few devices look past IPv6's extension headers.
    if (ip->transport.size() < (is_tcp ? sizeof(rte_tcp_hdr) : sizeof(rte_udp_hdr)) ||
        (ip->version == 6 && ip->header_size() != Ipv6Header::size)) {
        return std::nullopt;
    }
    return Transport{static_cast<uint16_t>(*offset),
                     static_cast<uint16_t>(*offset + ip->header_size()), ip->version == 4, is_tcp};
}

DpdkPort::Moved Sender::send(PacketList& packets) {
    Packet* next = packets.front();
    packets.release();
    while (Packet* packet = add_returning_buffers(next)) {
        next = packet->next();
        const Offload offload = target_.reads_annotations ? offload_anno(packet) : Offload{};
        if (offload.segmentation == Offload::Segmentation::none) {
            add_whole(packet, offload);
            continue;
        }
        ++moved_.copied;
        if (!add_for_device_to_cut(bytes_of(packet), offload)) {
            add_segments(bytes_of(packet), offload);
        }
        packet->kill();
    }
    flush();
    return moved_;
}

// The whole way of a frame that is only forwarded. Returns the first packet that needs more.
Packet* Sender::add_returning_buffers(Packet* packet) {
    // In locals, which no store to a buffer can alias.
    const size_t shortest = target_.shortest_frame;
    const size_t longest = target_.longest_frame;
    const bool reads_annotations = target_.reads_annotations;
    size_t count = count_;
    while (packet != nullptr) {
        const uint32_t length = packet->length();
        if (length < shortest || length > longest || (reads_annotations && has_work_left(packet))) {
            break;
        }
        Packet* next = packet->next();
        rte_mbuf* buffer = take_back(packet);
        if (buffer == nullptr) break;
        pending_[count] = buffer;
        bytes_[count] = length;
        packet = next;
        if (++count == max_pending) {
            count_ = std::exchange(count, 0);
            flush();
        }
    }
    count_ = count;
    return packet;
}

inline void Sender::add_whole(Packet* packet, const Offload& offload) {
    const uint32_t length = packet->length();
    if (length < target_.shortest_frame || length > target_.longest_frame) {
        packet->kill();
        return drop(length < target_.shortest_frame ? EINVAL : EMSGSIZE);
    }
    rte_mbuf* buffer = take_back(packet);
    if (buffer == nullptr) {
        ++moved_.copied;
        buffer = copy_into_buffers(bytes_of(packet), target_.pool);
        packet->kill();
        if (buffer == nullptr) return drop(ENOBUFS);
    }
    if (offload.checksum == Offload::Checksum::partial && !finish_checksum_of(buffer, offload)) {
        rte_pktmbuf_free(buffer);
        return drop(EINVAL);
    }
    add(buffer, {length, false});
}

bool Sender::finish_checksum_of(rte_mbuf* buffer, const Offload& offload) const {
    const MutableBytes frame(rte_pktmbuf_mtod(buffer, uint8_t*), buffer->data_len);
    const auto transport =
        target_.offloads != 0 ? transport_for_device(frame, offload) : std::nullopt;
    const bool is_tcp = transport && transport->is_tcp;
    const uint64_t needed = is_tcp ? RTE_ETH_TX_OFFLOAD_TCP_CKSUM : RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
    if (!transport || (target_.offloads & needed) == 0) return finish_checksum(frame, offload);
    // The field holds the pseudo-header's sum, which is what drivers expect.
    describe_headers(buffer, *transport);
    buffer->l4_len =
        is_tcp ? TcpHeader::claimed_size(frame.subspan(transport->start)) : sizeof(rte_udp_hdr);
    buffer->ol_flags |= is_tcp ? RTE_MBUF_F_TX_TCP_CKSUM : RTE_MBUF_F_TX_UDP_CKSUM;
    return true;
}

bool Sender::add_for_device_to_cut(Bytes frame, const Offload& offload) {
    if (!target_.can_segment()) return false;
    const auto transport = transport_for_device(frame, offload);
    const auto segments = transport && transport->is_tcp
                              ? Segments::of(frame, transport->ip_start, offload)
                              : std::nullopt;
    if (!segments || segments->count() == 1 || segments->frame_size(0) > target_.longest_segment) {
        return false;
    }
    rte_mbuf* chain = copy_into_buffers(frame, target_.pool);
    if (chain == nullptr) return false;
    describe_headers(chain, *transport);
    chain->l4_len = segments->frame_size(0) - offload.segment_size - transport->start;
    chain->tso_segsz = offload.segment_size;
    chain->ol_flags |= RTE_MBUF_F_TX_TCP_SEG | RTE_MBUF_F_TX_TCP_CKSUM;
    // Virtio lacks this one, and its host expects the large frame's own header checksum.
    if (transport->is_v4 && (target_.offloads & RTE_ETH_TX_OFFLOAD_IPV4_CKSUM) != 0) {
        chain->ol_flags |= RTE_MBUF_F_TX_IP_CKSUM;
    }
    // The driver checks its own limits, and puts the checksums into the form that it needs.
    if (chain->nb_segs > target_.most_pieces ||
        rte_eth_tx_prepare(target_.port, queue_, &chain, 1) != 1) {
        rte_pktmbuf_free(chain);
        return false;
    }
    ++moved_.left_to_cut;
    add(chain, {static_cast<uint32_t>(frame.size()), true});
    return true;
}

void Sender::add_segments(Bytes frame, const Offload& offload) {
    const auto offset = ip_offset_in_frame(frame);
    const auto segments = offset ? Segments::of(frame, *offset, offload) : std::nullopt;
    if (!segments) return drop(EINVAL);
    if (segments->frame_size(0) > target_.longest_frame) return drop(EMSGSIZE);
    for (size_t index = 0; index < segments->count(); ++index) {
        rte_mbuf* buffer = rte_pktmbuf_alloc(target_.pool);
        if (buffer == nullptr) return drop(ENOBUFS);
        buffer->pkt_len = buffer->data_len = segments->frame_size(index);
        segments->write(index, {rte_pktmbuf_mtod(buffer, uint8_t*), buffer->data_len});
        const bool is_last = index + 1 == segments->count();
        add(buffer, is_last ? Credit{static_cast<uint32_t>(frame.size()), true} : Credit{});
    }
}

inline void Sender::add(rte_mbuf* buffer, Credit credit) {
    pending_[count_] = buffer;
    bytes_[count_] = credit.bytes;
    segmented_ |= uint64_t{credit.is_segmented} << count_;
    if (++count_ == max_pending) flush();
}

void Sender::flush() {
    size_t sent = 0;
    uint64_t deadline = 0;
    while (sent < count_) {
        const size_t taken = rte_eth_tx_burst(target_.port, queue_, &pending_[sent], count_ - sent);
        sent += taken;
        if (taken > 0) continue;
        const uint64_t now = rte_get_timer_cycles();
        if (deadline == 0) deadline = now + rte_get_timer_hz() / 1'000'000 * patience_us_;
        if (now >= deadline) break;
    }
    const std::span credits = std::span(bytes_).first(sent);
    moved_.frames += sent - std::ranges::count(credits, 0U);
    moved_.bytes += std::accumulate(credits.begin(), credits.end(), size_t{0});
    for (size_t index = sent; index < count_; ++index) {
        rte_pktmbuf_free(pending_[index]);
        segmented_ &= ~(uint64_t{1} << index);
        if (bytes_[index] != 0) drop(ENOBUFS);
        patience_us_ = 0;
    }
    moved_.segmented += std::popcount(segmented_);
    segmented_ = count_ = 0;
}

void Sender::drop(int error) {
    ++moved_.dropped;
    moved_.error = error;
}

}  // namespace pawl::dpdk
