#pragma once

#include "lib/base/byte_queue.hh"
#include "lib/base/hash.hh"
#include "lib/net/neighbours.hh"
#include "lib/net/packet.hh"

namespace pawl {

struct InterfaceConfig {
    Prefix address;
    std::vector<IpAddress> sources{};  // For outgoing connections. Empty means `address`.
    std::optional<IpAddress> gateway{};
    MacAddress mac{};
    uint16_t mtu = 1500;
    bool offload = true;  // The device segments and finishes checksums.

    // A locally administered address that every node derives alike.
    static MacAddress virtual_mac(const IpAddress& address);

    bool owns(const IpAddress& other) const;
    std::vector<IpAddress> owned() const;
    // Whether some other host could be reached at this address.
    bool reaches(const IpAddress& other) const;

    void fields(auto& archive) { archive(address, sources, gateway, mac, mtu, offload); }
};

// Part of a stream buffer, to go out behind a TCP header.
struct Payload {
    const ByteQueue* queue = nullptr;
    size_t offset = 0;
    size_t size = 0;
    uint16_t segment_size = 0;  // Larger payloads are cut to this by the device.
};

class SegmentSink {
  public:
    virtual ~SegmentSink() = default;
    virtual void send(const Flow& flow, const TcpHeader& header, const Payload& payload) = 0;
};

// A virtual address on an Ethernet: it answers ARP and ping, routes, and frames TCP segments.
class Interface final : public SegmentSink {
  public:
    Interface(InterfaceConfig config, Digest& digest)
        : config_(std::move(config)), digest_(digest) {}

    // Frames go to `output`. With none, as on a replica, they reach only the digest.
    void begin(Time now, std::vector<Frame>* output);
    void finish();
    Time next_deadline() const { return neighbours_.next_deadline(); }

    void receive_arp(const ArpPacket& arp);
    void answer_echo(const ParsedFrame& request);
    void send(const Flow& flow, const TcpHeader& header, const Payload& payload) override;

    uint64_t unroutable() const { return unroutable_ + neighbours_.frames_dropped(); }
    void fields(auto& archive) { archive(neighbours_, next_id_, unroutable_); }

  private:
    void send_ip(Ipv4Header ip, size_t packets, Bytes header, auto finish_frame);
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
