#include <click/config.h>

#include <mutex>

#include "elements/common/frame_packet.hh"
#include "elements/dpdk/buffers.hh"
#include "elements/dpdk/environment.hh"
#include "elements/dpdk/port.hh"

// The part of Port that moves frames.

namespace pawl::dpdk {
namespace {

// Cards' vector routines return nothing when asked for fewer.
constexpr unsigned shortest_card_burst = 8;

// rte_mempool_avail_count() would also visit the cache of every possible core.
unsigned uncached_free_buffers(const rte_mempool* pool) {
    return rte_mempool_get_ops(pool->ops_index)->get_count(pool);
}

Offload::Checksum checksum_claim(const rte_mbuf& buffer) {
    const uint64_t state = buffer.ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK;
    if (state == RTE_MBUF_F_RX_L4_CKSUM_NONE) return Offload::Checksum::partial;
    // Cards call good whatever they could not parse, and so did not check.
    const uint32_t kind = buffer.packet_type & (RTE_PTYPE_L4_MASK | RTE_PTYPE_TUNNEL_MASK);
    const bool was_parsed = kind == RTE_PTYPE_L4_TCP || kind == RTE_PTYPE_L4_UDP;
    return state == RTE_MBUF_F_RX_L4_CKSUM_GOOD && was_parsed ? Offload::Checksum::verified
                                                              : Offload::Checksum::unverified;
}

// A virtio peer on the same machine leaves the checksum unfinished. Other drivers use the same flag
// for UDP that has none, so the field decides.
Offload unfinished_checksum(Bytes frame) {
    const auto transport = Transport::of(frame);
    if (!transport) return {};
    const IpView ip = IpView::parse(frame.subspan(transport->ip_start)).value();
    const Checksum pseudo =
        pseudo_header(ip.source, ip.destination, ip.protocol, ip.transport.size());
    if (load<uint16_t>(ip.transport, transport->checksum_offset()) != pseudo.partial()) return {};
    return {.checksum = Offload::Checksum::partial,
            .checksum_start = transport->start,
            .checksum_offset = transport->checksum_offset()};
}

}  // namespace

DpdkPort::Moved Port::receive(unsigned queue, unsigned burst, PacketList& packets) {
    register_thread();
    std::array<rte_mbuf*, max_burst> buffers;
    if (!is_virtual_) burst = std::max(burst, shortest_card_burst);
    const size_t count = rte_eth_rx_burst(*id_, queue, buffers.data(), burst);
    Moved moved;
    if (count == 0) return moved;
    const bool may_lend = uncached_free_buffers(target_.pool) >= reserve_;
    // In locals, which no store to a packet can alias.
    const bool reads_flags = reports_checksums_;
    PacketList received;
    for (rte_mbuf* buffer : std::span(buffers).first(count)) {
        const Offload::Checksum claim = reads_flags ? checksum_claim(*buffer) : Offload::Checksum{};
        Packet* packet = may_lend && buffer->nb_segs == 1 ? lend(buffer) : nullptr;
        if (packet == nullptr) [[unlikely]] {
            ++moved.copied;
            packet = copy_out(buffer);
            if (packet == nullptr) continue;
        }
        packet->set_mac_header(packet->data());
        if (claim != Offload::Checksum::unverified) {
            set_offload_anno(packet, claim == Offload::Checksum::partial
                                         ? unfinished_checksum(bytes_of(packet))
                                         : Offload{.checksum = claim});
        }
        received.append(packet);
    }
    moved.dropped = count - received.size();
    packets.append_all(received);
    return moved;
}

DpdkPort::Moved Port::send(unsigned queue, PacketList& packets, unsigned patience_us) {
    // Another element may push from its own initialize().
    if (!is_started_) {
        const Moved none{.dropped = packets.size(), .error = ENETDOWN};
        packets.clear();
        return none;
    }
    register_thread();
    if (queue >= send_queues()) queue %= send_queues();
    const std::lock_guard lock(send_locks_[queue]);
    return Sender(target_, queue, patience_us).send(packets);
}

}  // namespace pawl::dpdk
