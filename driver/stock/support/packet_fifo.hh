#pragma once

#include <click/packetbatch.hh>

#include <utility>

namespace pawl::stock {

// Owns packets, in arrival order, linked through their next() pointers.
class PacketFifo {
  public:
    PacketFifo() = default;
    PacketFifo(const PacketFifo&) = delete;
    PacketFifo& operator=(const PacketFifo&) = delete;
    ~PacketFifo() { discard(size()); }

    unsigned size() const { return packets_ ? packets_->count() : 0; }
    Packet* front() const { return packets_ ? packets_->first() : nullptr; }

    void append(Packet* packet) { append(PacketBatch::make_from_packet(packet)); }
    void append(PacketBatch* batch) {
        if (!packets_) {
            packets_ = batch;
        } else if (batch) {
            packets_->append_batch(batch);
        }
    }

    // Removes up to `limit` of the oldest packets. Null if that is none.
    PacketBatch* take(unsigned limit = ~0U) {
        if (limit >= size()) return std::exchange(packets_, nullptr);
        if (limit == 0) return nullptr;
        Packet* first = packets_->first();
        Packet* last = first;
        for (unsigned taken = 1; taken < limit; ++taken) last = last->next();
        packets_ =
            PacketBatch::make_from_simple_list(last->next(), packets_->tail(), size() - limit);
        return PacketBatch::make_from_simple_list(first, last, limit);
    }

    void discard(unsigned limit) {
        if (PacketBatch* batch = take(limit)) batch->kill();
    }

  private:
    PacketBatch* packets_ = nullptr;
};

}  // namespace pawl::stock
