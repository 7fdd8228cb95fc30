#include "lib/filter/primitive.hh"

#include <algorithm>
#include <netinet/in.h>
#include <string>
#include <utility>

#include "lib/filter/dual_stack.hh"

namespace pawl::filter {
namespace {

using Direction = Primitive::Direction;
using Relation = Primitive::Relation;
using Subject = Primitive::Subject;

constexpr Field version_field{Layer::network, 0, 4};
constexpr Field ecn{Layer::network, 14, 2};
constexpr Field fragment_offset{Layer::network, 51, 13};
constexpr Field more_fragments_and_offset{Layer::network, 50, 14};
constexpr Field protocol_field{Layer::network, 72, 8};
constexpr Field source_address{Layer::network, 96, 32};
constexpr Field destination_address{Layer::network, 128, 32};
constexpr Field source_port{Layer::transport, 0, 16};
constexpr Field destination_port{Layer::transport, 16, 16};
constexpr Field tcp_flags{Layer::transport, 104, 8};
constexpr uint32_t ecn_congested = 3;

void require(bool condition, const std::string& complaint) {
    if (!condition) throw SyntaxError(complaint);
}

uint64_t all_ones(Field field) {
    return (uint64_t{1} << field.bits) - 1;
}

Expression test(Field field, uint64_t value, uint64_t mask, bool greater = false) {
    const uint32_t shift = 32 - field.first_bit % 32 - field.bits;
    return Expression::of({.layer = field.layer,
                           .offset = field.first_bit / 32 * 4,
                           .mask = static_cast<uint32_t>((mask & all_ones(field)) << shift),
                           .value = static_cast<uint32_t>(value << shift),
                           .greater = greater});
}

Expression equals(Field field, uint64_t value) {
    return test(field, value, all_ones(field));
}

Expression is_protocol(uint32_t protocol) {
    if (protocol == any_transport) return Expression::constant(true);
    if (protocol != tcp_or_udp) return equals(protocol_field, protocol);
    return Expression::any({is_protocol(IPPROTO_TCP), is_protocol(IPPROTO_UDP)});
}

Expression by_direction(Direction direction, Expression source, Expression destination) {
    if (direction == Direction::source) return source;
    if (direction == Direction::destination) return destination;
    if (direction == Direction::both) return Expression::all({source, destination});
    return Expression::any({source, destination});
}

// As in Click, every relation is `==`, `>` or the opposite of one, and the opposite is taken
// last. So `port < 1024`, like `port != 80`, speaks of both ports.
Expression compare(const Primitive& primitive, Field field, std::optional<Field> destination = {}) {
    require(primitive.value.has_value(), "value missing");
    const uint64_t limit = all_ones(field);
    const uint64_t mask = primitive.mask.value_or(limit);
    require(mask <= limit, "mask is above " + std::to_string(limit));

    const Relation relation = primitive.relation;
    const bool ordered = relation != Relation::equal && relation != Relation::unequal;
    const bool inverted = relation == Relation::unequal || relation == Relation::at_most ||
                          relation == Relation::less;
    uint64_t value = *primitive.value;
    require(ordered || value <= limit, "value is above " + std::to_string(limit));
    if (relation == Relation::less || relation == Relation::at_least) {
        if (value == 0) return Expression::constant(!inverted);
        --value;
    }
    if (ordered && value >= mask) return Expression::constant(inverted);

    Expression result = test(field, value, mask, ordered);
    if (destination) {
        result = by_direction(primitive.direction, std::move(result),
                              test(*destination, value, mask, ordered));
    }
    return inverted ? Expression::opposite(std::move(result)) : result;
}

void require_equality(const Primitive& primitive) {
    require(primitive.relation == Relation::equal || primitive.relation == Relation::unequal,
            "addresses can only be compared with == and !=");
}

Expression compare_ethernet(const Primitive& primitive) {
    require_equality(primitive);
    const uint64_t value = primitive.value.value_or(0);
    const uint64_t mask = primitive.mask.value_or(UINT64_MAX);
    const auto address_at = [&](uint32_t first_bit) {
        std::vector<Expression> thirds;
        for (uint32_t bit = 0; bit < 48; bit += 16) {
            const Field third{Layer::link, first_bit + bit, 16};
            thirds.push_back(test(third, value >> (32 - bit), mask >> (32 - bit)));
        }
        return Expression::all(std::move(thirds));
    };
    Expression result = by_direction(primitive.direction, address_at(48), address_at(0));
    return primitive.relation == Relation::equal ? result : Expression::opposite(std::move(result));
}

Expression has_ipv6_address(const Primitive& primitive) {
    require(!primitive.mask, "an IPv6 address takes a prefix length, not a mask");
    const auto address_at = [&](uint32_t offset) {
        std::vector<Expression> words;
        for (int bit = 0; bit < primitive.ipv6.length; bit += 32) {
            const uint64_t mask = UINT64_MAX << (32 - std::min(32, primitive.ipv6.length - bit));
            words.push_back(test({Layer::network, offset * 8 + bit, 32},
                                 load<uint32_t>(primitive.ipv6.address.bytes(), bit / 8), mask));
        }
        return Expression::all(std::move(words));
    };
    return by_direction(primitive.direction, address_at(DualStackLayers::source_offset),
                        address_at(DualStackLayers::destination_offset));
}

// An address of the other version of IP is unequal to this one.
Expression compare_address(const Primitive& primitive) {
    require_equality(primitive);
    if (!primitive.version) return compare(primitive, source_address, destination_address);
    Primitive equal = primitive;
    equal.relation = Relation::equal;
    Expression result = Expression::all(
        {is_ip_version(*primitive.version),
         primitive.version == 6 ? has_ipv6_address(equal)
                                : compare(equal, source_address, destination_address)});
    return primitive.relation == Relation::equal ? result : Expression::opposite(std::move(result));
}

Expression compare_protocol(const Primitive& primitive) {
    require(primitive.value != any_transport, "expected a byte range, as in transp[0:2]");
    const bool plain = primitive.relation == Relation::equal && !primitive.mask;
    if (plain && primitive.protocol) return Expression::constant(true);  // The guard says it all.
    require(primitive.value <= UINT8_MAX, "expected a single protocol, from 0 to 255");
    return compare(primitive, protocol_field);
}

Expression has_tcp_flags(const Primitive& primitive) {
    require(primitive.protocol == IPPROTO_TCP, "only TCP has flags");
    require(primitive.relation == Relation::equal && !primitive.mask,
            "TCP flags take no operator or mask");
    Primitive all_set = primitive;
    all_set.mask = primitive.value;
    return compare(all_set, tcp_flags);
}

Expression without_value(const Primitive& primitive, Expression meaning) {
    require(!primitive.value && !primitive.mask, "unexpected value");
    return meaning;
}

Expression condition(const Primitive& primitive) {
    switch (primitive.subject) {
        case Subject::host:
        case Subject::net: return compare_address(primitive);
        case Subject::ethernet: return compare_ethernet(primitive);
        case Subject::protocol: return compare_protocol(primitive);
        case Subject::port:
            require(primitive.protocol == IPPROTO_TCP || primitive.protocol == IPPROTO_UDP ||
                        primitive.protocol == IPPROTO_DCCP || primitive.protocol == tcp_or_udp,
                    "this protocol has no ports");
            return compare(primitive, source_port, destination_port);
        case Subject::tcp_flags: return has_tcp_flags(primitive);
        case Subject::field: return compare(primitive, primitive.field);
        case Subject::fragment:
            return without_value(primitive,
                                 Expression::opposite(equals(more_fragments_and_offset, 0)));
        case Subject::whole: return without_value(primitive, equals(more_fragments_and_offset, 0));
        case Subject::congested: return without_value(primitive, equals(ecn, ecn_congested));
        case Subject::ecn_capable:
            if (primitive.value) return compare(primitive, ecn);
            return without_value(primitive, Expression::opposite(equals(ecn, 0)));
        case Subject::none: break;
    }
    throw SyntaxError("incomplete test");
}

bool reads_transport_header(const Primitive& primitive) {
    return primitive.subject == Subject::port || primitive.subject == Subject::tcp_flags ||
           (primitive.subject == Subject::field && primitive.field.layer == Layer::transport);
}

}  // namespace

Expression is_ip_version(uint8_t version) {
    return equals(version_field, version);
}

Expression to_expression(const Primitive& primitive) {
    std::vector<Expression> parts;
    if (primitive.version && primitive.subject == Subject::field) {
        parts.push_back(is_ip_version(*primitive.version));
    }
    if (primitive.protocol) parts.push_back(is_protocol(*primitive.protocol));
    if (reads_transport_header(primitive)) parts.push_back(equals(fragment_offset, 0));
    parts.push_back(condition(primitive));
    return Expression::all(std::move(parts));
}

}  // namespace pawl::filter
