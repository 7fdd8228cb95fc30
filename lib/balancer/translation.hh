#pragma once

#include "lib/middlebox/side.hh"
#include "lib/net/ip_view.hh"

namespace pawl::balancer {

// Replaces the server's end of a packet: the destination of one from a client, or the source of
// one for a client. Checksums are adjusted, so a damaged packet stays damaged.
struct Translation {
    enum class Kind : uint8_t {
        none,
        flow,   // TCP or UDP.
        error,  // ICMP, where the quoted packet is translated too.
    };

    // For the IP packet that this was made for, or any fragment of it.
    void apply(MutableBytes packet) const;

    Kind kind = Kind::none;
    middlebox::Side from = middlebox::Side::inside;  // Clients are inside.
    Endpoint server{};
};

}  // namespace pawl::balancer
