#pragma once

#include "lib/net/address.hh"
#include "lib/net/checksum.hh"

// Ethernet, ARP, IPv4 and ICMP headers. parse() takes any bytes; write() needs room for `size`.

namespace pawl {

struct EthernetHeader {
    static constexpr size_t size = 14;
    enum class Type : uint16_t {
        ipv4 = 0x0800,
        arp = 0x0806,
        vlan = 0x8100,
        ipv6 = 0x86dd,
        service_vlan = 0x88a8,
        heartbeat = 0x88b5,  // IEEE 802 local experimental 1.
        ring = 0x88b6,       // IEEE 802 local experimental 2.
    };

    MacAddress destination{};
    MacAddress source{};
    Type type{};

    static std::optional<EthernetHeader> parse(Bytes bytes);
    void write(MutableBytes out) const;
};

// RFC 826, for IPv4 on Ethernet.
struct ArpPacket {
    static constexpr size_t size = 28;
    enum class Operation : uint16_t { request = 1, reply = 2 };

    Operation operation = Operation::request;
    MacAddress sender_mac{};
    IpAddress sender;
    MacAddress target_mac{};
    IpAddress target;

    static std::optional<ArpPacket> parse(Bytes bytes);
    void write(MutableBytes out) const;
};

struct Ipv4Header {
    static constexpr size_t size = 20;  // Without options, as it is written.
    enum class Protocol : uint8_t { icmp = 1, tcp = 6 };

    IpAddress source;
    IpAddress destination;
    Protocol protocol{};
    uint16_t payload_size = 0;
    uint16_t id = 0;
    uint8_t header_size = size;
    bool fragment = false;

    // Needs only the header itself, so that it can read the packet quoted in an ICMP error.
    static std::optional<Ipv4Header> parse(Bytes bytes);
    // With Don't Fragment set, for path MTU discovery.
    void write(MutableBytes out) const;
    Checksum pseudo_header() const;
};

// RFC 792 and RFC 1191.
struct IcmpHeader {
    static constexpr size_t size = 8;
    enum class Type : uint8_t { echo_reply = 0, unreachable = 3, echo_request = 8 };
    static constexpr uint8_t fragmentation_needed = 4;

    Type type{};
    uint8_t code = 0;
    uint16_t next_hop_mtu = 0;

    static std::optional<IcmpHeader> parse(Bytes bytes);
};

}  // namespace pawl
