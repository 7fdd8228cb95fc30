#pragma once

#include "driver/stock/support/headers.hh"
#include "driver/stock/support/packet_element.hh"

namespace pawl::stock {

/*
=c
ICMPError(SRC, TYPE [, CODE, BADADDRS, MTU, PMTU, SET_FIX_ANNO])
=s icmp
turns an IP packet into an ICMP error about it
=d
The error comes from SRC, and quotes as much of the packet as fits in MTU bytes (default 576). TYPE
and CODE are numbers or names. PMTU goes in a C<needfrag> error, the destination annotation in a
redirect, and the ICMP_PARAMPROB annotation in a parameter problem. SET_FIX_ANNO (default true) sets
the error's FIX_IP_SRC annotation.

As RFC 1812 4.3.2.7 requires, there is no error about an ICMP error, a later fragment, a broadcast
or multicast, or a packet whose source is no single host. BADADDRS lists more broadcast addresses.
=h src read/write
=h mtu read/write
=h pmtu read/write
*/
class ICMPError : public PacketElement<ICMPError> {
  public:
    const char* class_name() const override { return "ICMPError"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    Routed route(Packet* packet) const;

  private:
    bool is_unicast(IPAddress address) const;
    bool deserves_error(const Packet* packet) const;
    Packet* make_error(const Packet* packet) const;
    void write_icmp(MutableBytes message, const Packet* packet) const;

    IPAddress source_;
    Vector<IPAddress> broadcasts_;
    uint8_t type_ = 0;
    uint8_t code_ = 0;
    uint16_t mtu_ = 576;
    uint16_t path_mtu_ = 0;
    bool set_fix_annotation_ = true;
};

}  // namespace pawl::stock
