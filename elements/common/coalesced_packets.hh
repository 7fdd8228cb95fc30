#pragma once

#include "elements/common/packet_list.hh"

CLICK_DECLS

// Replaces each run of TCP segments in one burst by a large frame, which make_plain() would cut
// into those segments again. Returns how many such frames it made.
size_t coalesce(pawl::PacketList& burst);

CLICK_ENDDECLS
