#pragma once

#include <click/config.h>

#include <new>
#include <utility>

#include "elements/common/ip_anno.hh"
#include "elements/common/packet_list.hh"

CLICK_DECLS

// The packet that a middlebox element is processing. It owns the packet, so that an aborted
// transaction leaks nothing. Methods that need memory throw std::bad_alloc, which drops the packet.
class FTCPacket {
  public:
    FTCPacket(int port, Packet* packet) : port_(port), packet_(packet) {}
    FTCPacket(const FTCPacket&) = delete;
    FTCPacket& operator=(const FTCPacket&) = delete;
    ~FTCPacket() { replace(nullptr); }

    int port() const { return port_; }  // The input that it came by.
    Packet* get() const { return packet_; }
    WritablePacket* writable() {
        WritablePacket* unique = packet_->uniqueify();
        packet_ = unique;
        if (unique == nullptr) throw std::bad_alloc();
        return unique;
    }

    // Nothing if it is not a well-formed IP packet. The view is void after writable().
    std::optional<pawl::IpView> ip() const { return pawl::IpView::parse(ip_bytes(packet_)); }
    // From the IP header on. Its checksums are finished, and it stands for one packet on the wire.
    pawl::MutableBytes writable_ip() {
        const pawl::Bytes bytes = ip_bytes(writable());
        return {const_cast<uint8_t*>(bytes.data()), bytes.size()};
    }

    // Kills the packet, and takes another in its place.
    void replace(Packet* other) {
        if (Packet* old = std::exchange(packet_, other)) old->kill();
    }
    // Takes a further packet, to follow this one by the same output.
    void follow_with(Packet* other) {
        if (other == nullptr) throw std::bad_alloc();
        followers_.append(other);
    }
    void move_into(pawl::PacketList& list) {
        if (packet_ != nullptr) list.append(std::exchange(packet_, nullptr));
        list.append_all(followers_);
    }

  private:
    int port_;
    Packet* packet_;
    pawl::PacketList followers_;
};

// A packet as it arrived, for a transaction that may have to run again.
class PacketOriginal {
  public:
    // With one thread no transaction runs twice, and so nothing needs to be kept.
    PacketOriginal(Packet* packet, bool threaded) : packet_(packet), threaded_(threaded) {}
    PacketOriginal(const PacketOriginal&) = delete;
    PacketOriginal& operator=(const PacketOriginal&) = delete;
    ~PacketOriginal() {
        if (packet_ != nullptr) packet_->kill();
    }

    // The clone is the one kept, so that a packet which nobody writes to is never copied.
    Packet* take_for_attempt() {
        if (packet_ == nullptr) throw std::bad_alloc();
        return std::exchange(packet_, threaded_ ? packet_->clone() : nullptr);
    }

  private:
    Packet* packet_;
    bool threaded_;
};

CLICK_ENDDECLS
