#pragma once

#include "elements/common/packet_list.hh"

CLICK_DECLS

// Replaces each offloaded packet, in order, by the packets that a device would send for it: cut to
// size, with finished checksums and a cleared offload annotation. Other annotations are kept. The
// Ethernet header may have been stripped. Returns how many packets it dropped, because they were
// not what their annotation said or because memory ran out.
size_t make_plain(pawl::PacketList& packets);

CLICK_ENDDECLS
