#pragma once

#include <cstdint>
#include <optional>

#include "lib/filter/expression.hh"
#include "lib/net/address.hh"

namespace pawl::filter {

// Two protocol qualifiers that stand for several protocols.
inline constexpr uint32_t tcp_or_udp = 256;
inline constexpr uint32_t any_transport = 257;

// A run of bits that lies within one 32-bit word of a header.
struct Field {
    Layer layer = Layer::network;
    uint32_t first_bit = 0;
    uint32_t bits = 0;

    bool operator==(const Field&) const = default;
};

inline constexpr Field tos_field{Layer::network, 8, 8};
inline constexpr Field icmp_type_field{Layer::transport, 0, 8};

// One test of the IP pattern language, such as `src tcp port & 0xff00 > 1023`, with its
// abbreviations filled in.
struct Primitive {
    enum class Subject : uint8_t {
        none,
        host,
        net,
        ethernet,
        protocol,
        port,
        tcp_flags,
        field,
        fragment,
        whole,
        ecn_capable,
        congested,
    };
    enum class Direction : uint8_t { unspecified, source, destination, both, either };
    enum class Relation : uint8_t { equal, unequal, greater, at_most, less, at_least };

    Subject subject = Subject::none;
    Field field = {};  // Only for Subject::field.
    Direction direction = Direction::unspecified;
    std::optional<uint32_t> protocol = {};
    std::optional<uint64_t> mask = {};
    Relation relation = Relation::equal;
    std::optional<uint64_t> value = {};
    // In a dual-stack pattern, an address or a byte range belongs to one version of IP.
    std::optional<uint8_t> version = {};
    Prefix ipv6 = {};  // The value, if that version is 6.
};

Expression is_ip_version(uint8_t version);

// Throws SyntaxError if the parts do not fit together.
Expression to_expression(const Primitive& primitive);

}  // namespace pawl::filter
