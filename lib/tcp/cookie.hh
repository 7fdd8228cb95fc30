#pragma once

#include "lib/tcp/handshake.hh"

// SYN cookies (RFC 4987 3.6): a SYN-ACK that needs no state. Its sequence number holds the MSS,
// and its timestamp holds window scale and SACK. A client without timestamps gets neither.

namespace pawl::tcp {

inline constexpr Duration cookie_lifetime = 128s;

TcpHeader make_cookie(const Context& context, const Secret& secret, const Flow& flow,
                      const TcpHeader& syn);

// What was agreed, if `ack` answers a recent cookie for this flow.
std::optional<Agreement> read_cookie(const Context& context, const Secret& secret, const Flow& flow,
                                     const TcpHeader& ack);

}  // namespace pawl::tcp
