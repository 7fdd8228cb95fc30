#pragma once

#include "lib/net/flow.hh"
#include "lib/net/frame.hh"
#include "lib/net/tcp_header.hh"
#include "lib/net/wire.hh"

namespace pawl {

// A frame taken apart. Only the headers that `kind` implies are filled in, and the views point
// into the frame.
struct ParsedFrame {
    enum class Kind : uint8_t { malformed, other, heartbeat, arp, fragment, other_ip, icmp, tcp };

    explicit ParsedFrame(Bytes frame);

    bool is_ip() const { return kind >= Kind::fragment; }
    // Covers the IP header, and the transport unless the device has answered for it.
    bool checksums_hold(const Offload& offload) const;
    // Of a TCP segment, as its receiver sees it.
    Flow flow() const {
        return {{ip.destination, tcp.destination_port}, {ip.source, tcp.source_port}};
    }

    Kind kind = Kind::malformed;
    EthernetHeader ethernet;
    ArpPacket arp;
    Ipv4Header ip;
    IcmpHeader icmp;
    TcpHeader tcp;

    Bytes network;    // All that follows the Ethernet header.
    Bytes transport;  // The IP payload.
    Bytes payload;    // What follows the ICMP or TCP header.

  private:
    Kind parse_ip();
};

Frame arp_frame(const MacAddress& destination, const ArpPacket& arp);

}  // namespace pawl
