#pragma once

#include "lib/acceltcp/rule.h"
#include "lib/net/flow.hh"
#include "lib/net/tcp_header.hh"

// The header translation of a splice, which other systems use too.

namespace pawl::acceltcp {

// A header from the sender of `from`, as the sender of `to` must see it on `flow`.
TcpHeader translate(const TcpHeader& header, const pawl_stream& from, const pawl_stream& to,
                    const Flow& flow);

}  // namespace pawl::acceltcp
