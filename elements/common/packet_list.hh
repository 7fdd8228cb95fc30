#pragma once

#include <click/config.h>

#include <click/packet.hh>
#include <cstddef>
#include <utility>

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

    void append(Packet* packet) {
        packet->set_next(nullptr);
        if (empty()) {
            head_ = packet;
        } else {
            tail_->set_next(packet);
        }
        tail_ = packet;
        ++size_;
    }

    // Leaves `other` empty.
    void append_all(PacketList& other) {
        if (other.empty()) return;
        if (empty()) {
            head_ = other.head_;
        } else {
            tail_->set_next(other.head_);
        }
        tail_ = other.tail_;
        size_ += std::exchange(other.size_, 0);
        other.head_ = nullptr;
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

}  // namespace pawl
