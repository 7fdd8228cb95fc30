#include <click/config.h>
#include <click/packet.hh>
#include <click/packetbatch.hh>

#include <algorithm>
#include <array>
#include <atomic>
#include <new>

#include "driver/api/packet_pool.hh"

namespace {

// Full lists of spare blocks, on their way from threads that free packets to those that make them.
class Depot {
  public:
    bool accept(unsigned char* list) {
        for (auto& shelf : shelves_) {
            unsigned char* nothing = nullptr;
            if (!shelf.load() && shelf.compare_exchange_strong(nothing, list)) return true;
        }
        return false;
    }
    unsigned char* take() {
        for (auto& shelf : shelves_) {
            if (unsigned char* list = shelf.load() ? shelf.exchange(nullptr) : nullptr) return list;
        }
        return nullptr;
    }

  private:
    std::array<std::atomic<unsigned char*>, 4> shelves_{};
};

// Spare blocks of one size. Each thread has its own lists, so there is no lock; a block joins the
// list of the thread that frees it.
class FreeList {
  public:
    constexpr FreeList(size_t block_size, unsigned limit, Depot& depot)
        : block_size_(block_size), limit_(limit), room_(limit), depot_(depot) {}

    size_t block_size() const { return block_size_; }

    unsigned char* take() { return top_ ? pop() : take_from_elsewhere(); }
    void give(unsigned char* block) {
        room_ > 0 && recycling ? push(block) : give_when_full(block);
    }

    void drain() {
        while (top_) delete[] take();
    }

  private:
#ifdef __SANITIZE_ADDRESS__
    static constexpr bool recycling = false;  // It would hide a use after kill().
#else
    static constexpr bool recycling = true;
#endif

    unsigned char* pop() {
        unsigned char* block = top_;
        std::memcpy(static_cast<void*>(&top_), block, sizeof top_);
        ++room_;
        return block;
    }
    void push(unsigned char* block) {
        std::memcpy(block, static_cast<void*>(&top_), sizeof top_);
        top_ = block;
        --room_;
    }

    // These two are kept out of line, so that the usual way saves no registers.
    [[gnu::noinline]] unsigned char* take_from_elsewhere() {
        top_ = depot_.take();
        if (!top_) return new (std::nothrow) unsigned char[block_size_];
        room_ = 0;
        return pop();
    }
    [[gnu::noinline]] void give_when_full(unsigned char* block) {
        if (!recycling || !depot_.accept(top_)) {
            delete[] block;
            return;
        }
        top_ = nullptr;
        room_ = limit_;
        push(block);
    }

    size_t block_size_;
    unsigned limit_;
    unsigned room_;
    Depot& depot_;
    unsigned char* top_ = nullptr;
};

constinit Depot depots[4];
constinit thread_local FreeList spare_packets(sizeof(WritablePacket), 4096, depots[0]);
// Sized for an Ethernet frame, a jumbo frame and an offloaded frame: 9 MiB a thread at most.
constinit thread_local FreeList spare_buffers[] = {
    {2048, 1024, depots[1]}, {10240, 256, depots[2]}, {67584, 64, depots[3]}};

// Rounds `size` up to what it allocated.
unsigned char* take_buffer(size_t& size) {
    for (FreeList& list : spare_buffers) {
        if (size > list.block_size()) continue;
        size = list.block_size();
        return list.take();
    }
    return size > INT32_MAX ? nullptr : new (std::nothrow) unsigned char[size];
}

void give_buffer(unsigned char* buffer, size_t size) {
    for (FreeList& list : spare_buffers) {
        if (size == list.block_size()) return list.give(buffer);
    }
    delete[] buffer;
}

// Room added beyond what a push or put needs, so that the next one does not copy again.
constexpr uint32_t growth_slack = 128;

}  // namespace

void pawl::driver::drain_packet_pool() {
    spare_packets.drain();
    for (FreeList& list : spare_buffers) list.drain();
}

inline WritablePacket* Packet::allocate() {
    void* block = spare_packets.take();
    return block ? new (block) WritablePacket : nullptr;
}

WritablePacket* Packet::make(uint32_t headroom, const void* data, uint32_t length,
                             uint32_t tailroom) {
    size_t size = size_t{headroom} + length + tailroom;
    unsigned char* buffer = take_buffer(size);
    if (!buffer) return nullptr;
    if (data) std::memcpy(buffer + headroom, data, length);
    WritablePacket* packet =
        make(buffer + headroom, length, nullptr, nullptr, static_cast<int>(headroom),
             static_cast<int>(size - headroom - length));
    if (!packet) give_buffer(buffer, size);
    return packet;
}

WritablePacket* Packet::make(unsigned char* data, uint32_t length,
                             buffer_destructor_type destructor, void* argument, int headroom,
                             int tailroom) {
    WritablePacket* packet = allocate();
    if (!packet) return nullptr;
    packet->view_.head = data - headroom;
    packet->view_.data = data;
    packet->view_.tail = data + length;
    packet->view_.end = data + length + tailroom;
    packet->destructor_ = destructor;
    packet->destructor_argument_ = argument;
    return packet;
}

void Packet::kill() {
    // A sole user needs no atomic write: nobody else can make a clone.
    if (users_.load(std::memory_order_acquire) > 1 &&
        users_.fetch_sub(1, std::memory_order_acq_rel) > 1) {
        return;
    }
    auto* buffer = const_cast<unsigned char*>(view_.head);
    if (owner_) {
        owner_->kill();
    } else if (destructor_) {
        destructor_(buffer, buffer_length(), destructor_argument_);
    } else {
        give_buffer(buffer, buffer_length());
    }
    kill_keeping_buffer();
}

void Packet::kill_keeping_buffer() {
    spare_packets.give(reinterpret_cast<unsigned char*>(this));
}

Packet* Packet::clone() {
    Packet* twin = allocate();
    if (!twin) return nullptr;
    twin->view_ = view_;
    twin->notes_ = notes_;
    twin->owner_ = owner_ ? owner_ : this;
    twin->owner_->users_.fetch_add(1, std::memory_order_relaxed);
    return twin;
}

WritablePacket* Packet::copy(uint32_t extra_headroom, uint32_t extra_tailroom) {
    WritablePacket* fresh =
        make(extra_headroom, view_.head, headroom() + length(), tailroom() + extra_tailroom);
    if (fresh) {
        const unsigned char* base = fresh->view_.data;
        for (auto pointer : {&View::data, &View::mac, &View::network, &View::transport}) {
            if (view_.*pointer) fresh->view_.*pointer = base + (view_.*pointer - view_.head);
        }
        fresh->notes_ = notes_;
        fresh->next_ = next_;
        fresh->prev_ = prev_;
        fresh->batch_count_ = batch_count_;
    }
    kill();
    return fresh;
}

Packet* Packet::nonunique_push(uint32_t bytes) {
    Packet* packet = headroom() < bytes ? copy(bytes + growth_slack, 0) : this;
    if (packet) packet->view_.data -= bytes;
    return packet;
}

WritablePacket* Packet::push(uint32_t bytes) {
    Packet* packet = nonunique_push(bytes);
    return packet ? packet->uniqueify() : nullptr;
}

WritablePacket* Packet::push_mac_header(uint32_t bytes) {
    WritablePacket* packet = push(bytes);
    if (packet) packet->set_mac_header(packet->data(), bytes);
    return packet;
}

WritablePacket* Packet::put(uint32_t bytes) {
    WritablePacket* packet = tailroom() < bytes ? copy(0, bytes + growth_slack) : uniqueify();
    if (packet) packet->view_.tail += bytes;
    return packet;
}

void Packet::clear_annotations(bool all) {
    notes_ = {};
    if (!all) return;
    view_.mac = view_.network = view_.transport = nullptr;
    next_ = prev_ = nullptr;
}

void PacketBatch::kill() {
    FOR_EACH_PACKET_SAFE(this, packet) packet->kill();
}
