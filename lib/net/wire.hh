#pragma once

#include "lib/net/address.hh"
#include "lib/net/checksum.hh"

// Ethernet, ARP, IP, UDP and ICMP headers. parse() takes any bytes; write() needs room for `size`.

namespace pawl {

// The caller has checked the bounds.
MacAddress load_mac(Bytes bytes, size_t at);
IpAddress load_ipv6(Bytes bytes, size_t at);

// What a transport checksum covers of the IP header, in either family.
Checksum pseudo_header(const IpAddress& source, const IpAddress& destination, uint8_t protocol,
                       size_t transport_size);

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
        parcel = 0x88b7,     // Only inside a node of a cluster.
    };

    MacAddress destination{};
    MacAddress source{};
    Type type{};

    static std::optional<EthernetHeader> parse(Bytes bytes);
    void write(MutableBytes out) const;
};

// IEEE 802.1Q, clause 9: the tag follows the two addresses, and holds its type and the VLAN's ID.
struct VlanTag {
    static constexpr size_t at = 12;
    static constexpr size_t size = 4;
    static constexpr uint16_t max_id = 4094;

    // Of the outer tag. Nothing if the frame has none.
    static std::optional<uint16_t> id_in(Bytes frame) {
        if (frame.size() < EthernetHeader::size + size ||
            EthernetHeader::Type{load<uint16_t>(frame, at)} != EthernetHeader::Type::vlan) {
            return std::nullopt;
        }
        return load<uint16_t>(frame, at + 2) & 0x0fff;
    }
    // With priority 0, into the room that the caller has made.
    static void write(MutableBytes frame, uint16_t id) {
        store<uint16_t>(frame, at, static_cast<uint16_t>(EthernetHeader::Type::vlan));
        store<uint16_t>(frame, at + 2, id);
    }
};

// RFC 826, for IPv4 on Ethernet. With IPv6 addresses, it stands for a message of discovery.hh.
struct ArpPacket {
    static constexpr size_t size = 28;
    enum class Operation : uint16_t { request = 1, reply = 2 };

    Operation operation = Operation::request;
    MacAddress sender_mac{};
    IpAddress sender;
    MacAddress target_mac{};
    IpAddress target;
    bool overrides = true;  // Whether `sender_mac` replaces one that is known. Always, in ARP.

    static std::optional<ArpPacket> parse(Bytes bytes);
    void write(MutableBytes out) const;
};

// RFC 791. IpView reads it.
struct Ipv4Header {
    static constexpr size_t size = 20;  // Without options, as it is written.
    static constexpr size_t id_at = 4;
    static constexpr size_t ttl_at = 8;
    static constexpr size_t checksum_offset = 10;
    static constexpr size_t source_at = 12;
    static constexpr size_t destination_at = 16;
    enum class Protocol : uint8_t { icmp = 1, tcp = 6 };

    IpAddress source;
    IpAddress destination;
    Protocol protocol{};
    uint16_t payload_size = 0;
    uint16_t id = 0;

    // With Don't Fragment set, for path MTU discovery.
    void write(MutableBytes out) const;
    Checksum pseudo_header() const;
    // For a header of any size, options included, after it has been edited.
    static void set_checksum(MutableBytes header) {
        store<uint16_t>(header, checksum_offset, 0);
        store<uint16_t>(header, checksum_offset, Checksum().add(header).finish());
    }
};

// RFC 8200. IpView reads it.
struct Ipv6Header {
    static constexpr size_t size = 40;
    static constexpr size_t hop_limit_at = 7;
    static constexpr size_t source_at = 8;
    static constexpr size_t destination_at = 24;
    static constexpr uint16_t min_mtu = 1280;

    IpAddress source;
    IpAddress destination;
    uint8_t protocol = 0;
    uint16_t payload_size = 0;
    uint8_t hop_limit = 64;

    void write(MutableBytes out) const;
};

// Whichever of those two its addresses call for, with no options.
struct IpHeader {
    IpAddress source;
    IpAddress destination;
    uint8_t protocol = 0;
    uint16_t payload_size = 0;
    uint16_t id = 0;  // Only IPv4 has one.

    static size_t size_for(const IpAddress& address) {
        return address.is_v4() ? Ipv4Header::size : Ipv6Header::size;
    }
    bool is_v4() const { return source.is_v4(); }
    size_t size() const { return size_for(source); }
    // Where its payload starts in an untagged frame.
    size_t end_in_frame() const { return EthernetHeader::size + size(); }
    Checksum pseudo_header() const {
        return pawl::pseudo_header(source, destination, protocol, payload_size);
    }

    void write(MutableBytes out) const;
    // Behind an Ethernet header. It needs room up to end_in_frame().
    void write_in_frame(const MacAddress& to, const MacAddress& from, MutableBytes frame) const;
};

// RFC 768.
struct UdpHeader {
    static constexpr size_t size = 8;
    static constexpr size_t length_at = 4;
    static constexpr size_t checksum_offset = 6;
};

// RFC 792, RFC 1191 and RFC 4443.
struct IcmpHeader {
    static constexpr size_t size = 8;
    static constexpr size_t checksum_offset = 2;
    enum class Type : uint8_t {
        echo_reply = 0,
        unreachable = 3,
        echo_request = 8,
        v6_unreachable = 1,
        v6_packet_too_big = 2,
        v6_echo_request = 128,
        v6_echo_reply = 129,
    };
    static constexpr uint8_t fragmentation_needed = 4;

    Type type{};
    uint8_t code = 0;
    uint16_t next_hop_mtu = 0;

    static std::optional<IcmpHeader> parse(Bytes bytes);
};

}  // namespace pawl
