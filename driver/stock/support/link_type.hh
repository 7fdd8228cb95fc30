#pragma once

#include <click/args.hh>
#include <click/packet.hh>

namespace pawl::stock {

// Click's names for libpcap's DLT_ values, such as ETHER and IP.
struct LinkTypeArg {
    static bool parse(const String& text, int& type, const ArgContext& context);
    static String unparse(int type);
};

// Whether force_ip() understands the link type.
bool can_force_ip(int link_type);
// Sets the packet's network header annotation. False if it holds no whole IPv4 or IPv6 header.
bool force_ip(Packet* packet, int link_type);

}  // namespace pawl::stock
