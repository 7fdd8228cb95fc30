#pragma once

#include "lib/nat/flow.hh"

// Changes to IPv4 packets that IpView has accepted. Checksums are adjusted and never computed
// afresh (RFC 1624), so a damaged packet stays damaged, and a fragment or a quote needs no more
// than it has.

namespace pawl::nat {

// Moves a packet that has a Flow::of() into another flow of the same protocol.
void rewrite_flow(MutableBytes packet, const Flow& to);
// The same for the packet that an ICMP error quotes.
void rewrite_quote(MutableBytes error, const Flow& to);

// These change the IP header alone.
void rewrite_addresses(MutableBytes packet, uint32_t source, uint32_t destination);
void rewrite_id(MutableBytes packet, uint16_t id);

}  // namespace pawl::nat
