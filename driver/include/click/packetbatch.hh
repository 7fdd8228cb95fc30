#pragma once

#include <click/packet.hh>

// One or more packets linked through next(), as in FastClick. A batch has no storage of its own:
// it is its first packet, which also records the last one and the count. Null is the empty batch.
class PacketBatch {
  public:
    PacketBatch() = delete;

    static PacketBatch* make_from_packet(Packet* packet) {
        return packet ? make_from_simple_list(packet, packet, 1) : nullptr;
    }
    static PacketBatch* make_from_simple_list(Packet* head, Packet* last, unsigned count) {
        return start_head(head)->make_tail(last, count);
    }
    // The batch is incomplete until make_tail().
    static PacketBatch* start_head(Packet* head) { return reinterpret_cast<PacketBatch*>(head); }
    PacketBatch* make_tail(Packet* last, unsigned count) {
        last->set_next(nullptr);
        set_tail(last);
        set_count(count);
        return this;
    }

    Packet* first() { return reinterpret_cast<Packet*>(this); }
    Packet* tail() { return first()->prev(); }
    unsigned count() { return first()->batch_count_; }
    void set_tail(Packet* last) { first()->set_prev(last); }
    void set_count(unsigned count) { first()->batch_count_ = count; }

    // As in FastClick, the caller sees to it that the last packet's next() ends up null.
    void append_packet(Packet* packet) {
        tail()->set_next(packet);
        set_tail(packet);
        set_count(count() + 1);
    }
    void append_batch(PacketBatch* more) {
        tail()->set_next(more->first());
        set_tail(more->tail());
        set_count(count() + more->count());
    }

    void kill();
    void fast_kill() { kill(); }
};

// NOLINTBEGIN(bugprone-macro-parentheses): `p` is a name to declare.
#define FOR_EACH_PACKET(batch, p) for (Packet* p = (batch)->first(); p; p = p->next())

// The body may kill the packet or link it elsewhere.
#define FOR_EACH_PACKET_SAFE(batch, p)                                                           \
    for (Packet* p = (batch)->first(), *p##_after = nullptr; p && (p##_after = p->next(), true); \
         p = p##_after)
// NOLINTEND(bugprone-macro-parentheses)

namespace pawl::driver {

// Gathers packets into a batch. Not in FastClick.
class BatchBuilder {
  public:
    void add(Packet* packet) {
        (last_ ? last_->next() : first_) = packet;
        last_ = packet;
        ++count_;
    }
    unsigned count() const { return count_; }
    // Null if nothing was added. Leaves the builder empty.
    PacketBatch* finish() {
        auto* batch = first_ ? PacketBatch::make_from_simple_list(first_, last_, count_) : nullptr;
        *this = {};
        return batch;
    }

  private:
    Packet* first_ = nullptr;
    Packet* last_ = nullptr;
    unsigned count_ = 0;
};

}  // namespace pawl::driver
