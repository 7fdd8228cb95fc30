#pragma once

#include <sys/socket.h>

#include <string>

#include "experiments/tools/system.hh"
#include "lib/net/wire.hh"

namespace pawl::bench {

// A made-up host on eth0 of a network namespace. The kernel there owns neither its address nor its
// MAC, and so spends next to nothing on its frames.
class LinkEnd {
  public:
    static constexpr size_t burst = 32;

    // Leaves the calling thread in that namespace.
    LinkEnd(const std::string& netns, IpAddress address, IpAddress router)
        : address_(address), router_(router) {
        store<uint32_t>(mac_, 2, address.to_v4());
        enter_namespace(netns);
        socket_ = packet_socket("eth0");
    }

    int fd() const { return socket_.get(); }
    IpAddress address() const { return address_; }
    bool knows_router() const { return router_mac_ != MacAddress{}; }
    void ask_for_router() { add_arp(ArpPacket::Operation::request, broadcast_mac, router_); }

    // Returns room for an IP packet to the router, which leaves by the next flush().
    MutableBytes add(size_t size) { return add_frame(router_mac_, Type::ipv4, size); }
    void flush() {
        for (size_t sent = 0; sent < queued_;) {
            sent += checked(sendmmsg(fd(), &out_.headers[sent], queued_ - sent, 0), "sendmmsg");
        }
        queued_ = 0;
    }

    // Calls visit(IP packet) for a burst of those that are waiting, and attends to ARP.
    void receive(auto visit) {
        const int count = recvmmsg(fd(), in_.headers.data(), burst, MSG_DONTWAIT, nullptr);
        if (count < 0 && errno != EAGAIN) checked(count, "recvmmsg");
        for (int i = 0; i < count; ++i) {
            const Bytes frame = Bytes(in_.frames[i]).first(in_.headers[i].msg_len);
            const auto header = EthernetHeader::parse(frame);
            if (!header) continue;
            const Bytes payload = frame.subspan(EthernetHeader::size);
            if (header->type == Type::arp) hear_arp(payload);
            if (header->type == Type::ipv4 && header->destination == mac_) visit(payload);
        }
    }

  private:
    using Type = EthernetHeader::Type;

    struct Batch {
        Batch() {
            for (size_t i = 0; i < burst; ++i) {
                pieces[i] = {frames[i].data(), frames[i].size()};
                headers[i].msg_hdr.msg_iov = &pieces[i];
                headers[i].msg_hdr.msg_iovlen = 1;
            }
        }
        Batch(const Batch&) = delete;

        std::array<std::array<uint8_t, ETH_FRAME_LEN>, burst> frames{};
        std::array<iovec, burst> pieces{};
        std::array<mmsghdr, burst> headers{};
    };

    MutableBytes add_frame(const MacAddress& to, Type type, size_t size) {
        if (queued_ == burst) flush();
        const MutableBytes frame = out_.frames[queued_];
        out_.pieces[queued_++].iov_len = EthernetHeader::size + size;
        EthernetHeader{to, mac_, type}.write(frame);
        return frame.subspan(EthernetHeader::size, size);
    }
    void add_arp(ArpPacket::Operation operation, const MacAddress& to, IpAddress target) {
        ArpPacket{operation, mac_, address_, router_mac_, target}.write(
            add_frame(to, Type::arp, ArpPacket::size));
    }
    void hear_arp(Bytes bytes) {
        const auto arp = ArpPacket::parse(bytes);
        if (!arp || arp->sender != router_) return;
        router_mac_ = arp->sender_mac;
        if (arp->operation == ArpPacket::Operation::request && arp->target == address_) {
            add_arp(ArpPacket::Operation::reply, router_mac_, router_);
        }
    }

    IpAddress address_;
    IpAddress router_;
    MacAddress mac_{2, 0x10};
    MacAddress router_mac_{};
    FileDescriptor socket_;
    Batch in_;
    Batch out_;
    size_t queued_ = 0;
};

}  // namespace pawl::bench
