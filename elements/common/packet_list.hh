#pragma once

#include <click/config.h>

#include <click/packet.hh>
#include <cstddef>
#include <utility>
#if HAVE_BATCH
#include <click/packetbatch.hh>
#endif

// In a namespace, because FastClick has another PacketList.
namespace pawl {

// A queue of packets, linked through their own next() pointers. It kills those left in it.
class PacketList {
  public:
    PacketList() = default;
    PacketList(const PacketList&) = delete;
    PacketList& operator=(const PacketList&) = delete;
    ~PacketList() { clear(); }

    bool empty() const { return head_ == nullptr; }
    size_t size() const { return size_; }
    // Null if the list is empty. Each packet's next() is the one after it.
    Packet* front() const { return head_; }
    Packet* back() const { return empty() ? nullptr : tail_; }

    void append(Packet* packet) { append_linked(packet, packet, 1); }

    // Leaves `other` empty.
    void append_all(PacketList& other) {
        if (other.empty()) return;
        append_linked(other.head_, other.tail_, other.size_);
        other.release();
    }

    // Takes `count` packets that are already linked, from `first` to `last`.
    void append_linked(Packet* first, Packet* last, size_t count) {
        last->set_next(nullptr);
        if (empty()) {
            head_ = first;
        } else {
            tail_->set_next(first);
        }
        tail_ = last;
        size_ += count;
    }

    // Forgets the packets, which the caller now owns.
    void release() {
        head_ = nullptr;
        size_ = 0;
    }

    // Returns null if the list is empty.
    Packet* pop_front() {
        if (empty()) return nullptr;
        Packet* packet = std::exchange(head_, head_->next());
        packet->set_next(nullptr);
        --size_;
        return packet;
    }

    void clear() {
        while (Packet* packet = pop_front()) packet->kill();
    }

  private:
    Packet* head_ = nullptr;
    Packet* tail_ = nullptr;
    size_t size_ = 0;
};

#if HAVE_BATCH
inline void append_batch(PacketList& packets, PacketBatch* batch) {
#if PAWL_DRIVER
    packets.append_linked(batch->first(), batch->tail(), batch->count());
#else
    // FastClick's elements leave the tail stale when they replace the last packet by a copy.
    FOR_EACH_PACKET_SAFE(batch, packet) packets.append(packet);
#endif
}

// Empties the list, which must have a packet.
inline PacketBatch* into_batch(PacketList& packets) {
    PacketBatch* batch =
        PacketBatch::make_from_simple_list(packets.front(), packets.back(), packets.size());
    packets.release();
    return batch;
}
#endif

}  // namespace pawl
