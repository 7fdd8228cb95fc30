#pragma once

#include <click/packet_anno.hh>

#include "driver/stock/support/packet_element.hh"

namespace pawl::stock {

/*
=c
DecIPTTL([ACTIVE, MULTICAST])
=s ip
counts down an IP packet's time to live
=d
Lowers the TTL and mends the checksum. A packet whose TTL is 1 or 0, or that has no IP header
annotation, leaves by output 1 or is dropped. Packets pass untouched unless ACTIVE, as do multicast
packets if MULTICAST is false.
=h drops read-only
=h active read/write
*/
class DecIPTTL : public PacketElement<DecIPTTL> {
  public:
    const char* class_name() const override { return "DecIPTTL"; }
    const char* port_count() const override { return PORTS_1_1X2; }
    const char* processing() const override { return PROCESSING_A_AH; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    Routed route(Packet* packet);

  private:
    bool active_ = true;
    bool multicast_ = true;
    Tally drops_;
};

/*
=c
GetIPAddress(OFFSET [, ANNO])
GetIPAddress(IP src|dst [, ANNO])
=s ip
copies an address from the packet to an annotation
=d
Reads the address at OFFSET, or from the IP header; it is 0.0.0.0 if the packet is too short.
ANNO is a four-byte annotation (default DST_IP).
*/
class GetIPAddress : public PacketElement<GetIPAddress> {
  public:
    const char* class_name() const override { return "GetIPAddress"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    Routed route(Packet* packet) const;

  private:
    int offset_ = -1;
    int annotation_ = DST_IP_ANNO_OFFSET;
    bool from_ip_header_ = false;
};

/*
=c
StaticIPLookup(ADDRESS/PREFIX [GATEWAY] OUTPUT, ...)
=s iproute
routes packets by their destination annotation
=d
The route with the longest matching prefix gives the output, and its gateway, if it has one, becomes
the annotation. A packet with no route is dropped. The search is linear.
=h table read-only
=h lookup read-only with parameter
The output and gateway for an address, or -1.
*/
class StaticIPLookup : public PacketElement<StaticIPLookup> {
  public:
    const char* class_name() const override { return "StaticIPLookup"; }
    const char* port_count() const override { return "1/-"; }
    const char* processing() const override { return PUSH; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    Routed route(Packet* packet);

  private:
    struct Route {
        bool parse(const String& text, const ArgContext& context);
        String unparse() const;

        IPAddress network;
        IPAddress mask;
        IPAddress gateway;
        int output = -1;
    };

    const Route* find(IPAddress destination) const;

    std::vector<Route> routes_;  // Longest prefix first.
    String listing_;             // In the order given.
    Tally unroutable_;
};

}  // namespace pawl::stock
