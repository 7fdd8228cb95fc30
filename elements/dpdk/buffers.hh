#pragma once

#include <click/config.h>

#include <rte_mbuf.h>

#include <click/packet.hh>

#include "elements/common/frame_buffer.hh"
#include "lib/base/bytes.hh"

// Between DPDK's buffers and Click's packets.

namespace pawl::dpdk {

inline void free_lent_buffer(unsigned char*, size_t, void* buffer) {
    rte_pktmbuf_free_seg(static_cast<rte_mbuf*>(buffer));
}

// A packet that owns the buffer, which must be in one piece. Null if memory has run out.
inline Packet* lend(rte_mbuf* buffer) {
    return Packet::make(rte_pktmbuf_mtod(buffer, unsigned char*), buffer->data_len,
                        free_lent_buffer, buffer, rte_pktmbuf_headroom(buffer),
                        rte_pktmbuf_tailroom(buffer));
}

// Ends a packet that lend() made and that nobody shares, and returns its buffer. Returns null for
// any other packet, and leaves that alone.
inline rte_mbuf* take_back(Packet* packet) {
    if (packet->buffer_destructor() != free_lent_buffer || packet->shared()) return nullptr;
    auto* buffer = static_cast<rte_mbuf*>(packet->destructor_argument());
    buffer->data_off = packet->data() - static_cast<unsigned char*>(buffer->buf_addr);
    buffer->pkt_len = buffer->data_len = packet->length();
    buffer->ol_flags &= RTE_MBUF_F_EXTERNAL | RTE_MBUF_F_INDIRECT;
#if PAWL_DRIVER
    packet->kill_keeping_buffer();
#else
    packet->set_buffer_destructor([](unsigned char*, size_t, void*) {});
    packet->kill();
#endif
    return buffer;
}

// Frees the buffers. Null if memory has run out.
inline Packet* copy_out(rte_mbuf* chain) {
    WritablePacket* copy = Packet::make(FrameBuffer::headroom, nullptr, chain->pkt_len, 0);
    if (copy != nullptr) {
        uint8_t* end = copy->data();
        for (const rte_mbuf* piece = chain; piece != nullptr; piece = piece->next) {
            end = copy_bytes({rte_pktmbuf_mtod(piece, const uint8_t*), piece->data_len}, end);
        }
    }
    rte_pktmbuf_free(chain);
    return copy;
}

// A chain of as many buffers as it takes. Null if the pool has too few.
inline rte_mbuf* copy_into_buffers(Bytes frame, rte_mempool* pool) {
    rte_mbuf* first = nullptr;
    rte_mbuf** link = &first;
    uint16_t pieces = 0;
    for (Bytes rest = frame; !rest.empty(); link = &(*link)->next, ++pieces) {
        rte_mbuf* piece = *link = rte_pktmbuf_alloc(pool);
        if (piece == nullptr) {
            rte_pktmbuf_free(first);
            return nullptr;
        }
        piece->data_len = std::min<size_t>(rest.size(), rte_pktmbuf_tailroom(piece));
        copy_bytes(rest.first(piece->data_len), rte_pktmbuf_mtod(piece, uint8_t*));
        rest = rest.subspan(piece->data_len);
        first->pkt_len = frame.size();
        first->nb_segs = pieces + 1;
    }
    return first;
}

}  // namespace pawl::dpdk
