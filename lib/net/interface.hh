#pragma once

#include "lib/base/byte_queue.hh"
#include "lib/base/hash.hh"
#include "lib/net/neighbours.hh"
#include "lib/net/packet.hh"

namespace pawl {

struct InterfaceConfig {
    // A virtual address, and the way out of its network.
    struct Network {
        Prefix address;
        std::optional<IpAddress> gateway{};

        void fields(auto& archive) { archive(address, gateway); }
    };

    Prefix address;  // The first virtual address, which names the group.
    // For outgoing connections. A family that has none uses its virtual address.
    std::vector<IpAddress> sources{};
    std::optional<IpAddress> gateway{};
    MacAddress mac{};
    uint16_t mtu = 1500;
    bool offload = true;              // The device segments and finishes checksums.
    std::optional<Network> second{};  // Of the other family, for a dual stack.

    // A locally administered address that every node derives alike.
    static MacAddress virtual_mac(const IpAddress& address);

    // The virtual addresses: one, or one of each family.
    std::vector<IpAddress> served() const;
    // Those and the sources.
    std::vector<IpAddress> owned() const;
    bool owns(const IpAddress& other) const;
    // Ours of the same family as `other`.
    std::optional<Network> network_for(const IpAddress& other) const;
    // Where connections to `remote` come from. Not empty if it can be reached.
    std::vector<IpAddress> sources_for(const IpAddress& remote) const;

    bool is_on_link(const IpAddress& other) const;
    std::optional<IpAddress> next_hop(const IpAddress& destination) const;
    // Whether some other host could be reached at this address.
    bool reaches(const IpAddress& other) const;

    void fields(auto& archive) { archive(address, sources, gateway, mac, mtu, offload, second); }
};

// Part of a stream buffer, to go out behind a TCP header.
struct Payload {
    const ByteQueue* queue = nullptr;
    size_t offset = 0;
    size_t size = 0;
    uint16_t segment_size = 0;       // Larger payloads are cut to this by the device.
    const uint8_t* bytes = nullptr;  // In place of the queue.

    static Payload of(Bytes part, uint16_t segment_size) {
        return {nullptr, 0, part.size(), segment_size, part.data()};
    }
    void copy_to(MutableBytes out) const {
        if (queue != nullptr) return queue->copy_out(offset, out);
        copy_bytes({bytes, size}, out.data());
    }
    // What a device has to do for the frame that carries this behind `ip` and a TCP header.
    Offload offload_behind(const IpHeader& ip) const {
        Offload offload{.checksum = Offload::Checksum::partial,
                        .checksum_start = static_cast<uint16_t>(ip.end_in_frame()),
                        .checksum_offset = TcpHeader::checksum_offset};
        if (size <= segment_size) return offload;
        offload.segmentation =
            ip.is_v4() ? Offload::Segmentation::tcp4 : Offload::Segmentation::tcp6;
        offload.segment_size = segment_size;
        return offload;
    }
};

class SegmentSink {
  public:
    virtual ~SegmentSink() = default;
    virtual void send(const Flow& flow, const TcpHeader& header, const Payload& payload) = 0;

    void send_reset(const Flow& flow, Seq sequence) {
        send(flow, {flow.local.port, flow.remote.port, sequence, Seq(), TcpHeader::rst}, {});
    }
};

// A virtual address on an Ethernet: it answers ARP, ND and ping, routes, and frames TCP segments.
class Interface final : public SegmentSink {
  public:
    Interface(InterfaceConfig config, Digest& digest)
        : config_(std::move(config)), digest_(digest) {}

    // Frames go to `output`. With none, as on a replica, they reach only the digest.
    void begin(Time now, std::vector<Frame>* output);
    void finish();
    // Repeats the questions that the old primary may have held back.
    void take_over() { neighbours_.ask_again(now_); }
    Time next_deadline() const { return neighbours_.next_deadline(); }

    // Without `answer` it only learns, for when another shard replies.
    void receive_arp(const ArpPacket& arp, bool answer = true);
    void answer_echo(const ParsedFrame& request);
    void send(const Flow& flow, const TcpHeader& header, const Payload& payload) override;
    // Tells the flow's remote end that its segment at `quoted` has met this error.
    void send_error(const Flow& flow, const IcmpHeader& error, Seq quoted);

    // Where packets to this address go, if that is known.
    std::optional<MacAddress> next_hop_mac(const IpAddress& destination);
    // Whether receive_arp() would replace a link address.
    bool is_news(const ArpPacket& arp) const {
        return arp.overrides && neighbours_.contradicts(arp.sender, arp.sender_mac);
    }

    uint64_t unroutable() const { return unroutable_ + neighbours_.frames_dropped(); }
    void fields(auto& archive) { archive(neighbours_, next_id_, unroutable_); }
    bool is_sound() const { return neighbours_.is_sound(); }

  private:
    void send_ip(IpHeader ip, size_t packets, Bytes header, auto finish_frame);
    void send_icmp(const Flow& flow, Bytes head, Bytes rest);
    void emit(Frame frame);

    InterfaceConfig config_;
    Digest& digest_;
    Time now_{};
    std::vector<Frame>* output_ = nullptr;

    Neighbours neighbours_;
    uint16_t next_id_ = 0;
    uint64_t unroutable_ = 0;
};

}  // namespace pawl
