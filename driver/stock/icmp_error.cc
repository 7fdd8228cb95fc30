#include "driver/stock/icmp_error.hh"

#include <click/packet_anno.hh>
#include <netinet/ip_icmp.h>

#include <algorithm>

#include "driver/stock/support/parsers.hh"
#include "lib/filter/names.hh"

namespace pawl::stock {
namespace {

constexpr uint8_t error_ttl = 200;
constexpr size_t route_preamble = 3;  // A source route option's type, length and pointer.

// The longest IP header and an ICMP header must fit.
BoundedIntArg mtu_parser() {
    return {68, 65535};
}

uint16_t next_ip_id() {
    static Tally errors_made;
    return static_cast<uint16_t>(errors_made.add() + 1);
}

bool is_error_type(unsigned type) {
    return type == ICMP_UNREACH || type == ICMP_SOURCEQUENCH || type == ICMP_REDIRECT ||
           type == ICMP_TIMXCEED || type == ICMP_PARAMPROB;
}

bool parse_named(const String& word, filter::NameTable names, uint8_t& result) {
    const std::optional<uint32_t> named = filter::find_number(names, word.str());
    if (named) result = static_cast<uint8_t>(*named);
    return named || IntArg().parse(word, result);
}

// The packet's source route option, or nothing if it has no well-formed one.
Bytes find_source_route(Bytes datagram) {
    const size_t header_size = std::min<size_t>(IPHeader(datagram).size(), datagram.size());
    Bytes options = skip(datagram.first(header_size), IPHeader::min_size);
    while (options.size() >= route_preamble && options[0] != IPOPT_EOL) {
        if (options[0] == IPOPT_NOP) {
            options = options.subspan(1);
            continue;
        }
        const size_t length = options[IPOPT_OLEN];
        if (length < 2 || length > options.size()) break;
        const size_t pointer = options[IPOPT_OFFSET];
        if ((options[0] == IPOPT_LSRR || options[0] == IPOPT_SSRR) && pointer >= IPOPT_MINOFF &&
            pointer % 4 == 0 && pointer <= length + 1) {
            return options.first(length);
        }
        options = options.subspan(length);
    }
    return {};
}

// Writes the hops travelled so far in reverse (RFC 1812 4.3.2.6). They fill `options`, which is
// as long as the route's pointer.
void write_return_route(MutableBytes options, Bytes route) {
    const size_t length = options.size() - 1;
    options[0] = route[0];
    options[IPOPT_OLEN] = static_cast<uint8_t>(length);
    options[IPOPT_OFFSET] = IPOPT_MINOFF;
    for (size_t at = route_preamble; at < length; at += 4) {
        std::memcpy(&options[at], &route[length - 1 - at], 4);
    }
    options[length] = IPOPT_EOL;
}

void write_ip_header(MutableBytes header, size_t total_length, IPAddress source,
                     IPAddress destination) {
    header[0] = static_cast<uint8_t>(0x40 | header.size() / 4);
    store<uint16_t>(header, IPHeader::length_at, total_length);
    store<uint16_t>(header, IPHeader::id_at, next_ip_id());
    header[IPHeader::ttl_at] = error_ttl;
    header[IPHeader::protocol_at] = IPPROTO_ICMP;
    std::memcpy(&header[IPHeader::source_at], source.data(), 4);
    std::memcpy(&header[IPHeader::destination_at], destination.data(), 4);
    store<uint16_t>(header, IPHeader::checksum_at, Checksum().add(header).finish());
}

}  // namespace

int ICMPError::configure(Vector<String>& conf, ErrorHandler* errh) {
    String type;
    String code = "0";
    if (Args(conf, this, errh)
            .read_mp("SRC", source_)
            .read_mp("TYPE", WordArg(), type)
            .read_p("CODE", WordArg(), code)
            .read_p("BADADDRS", AddressListArg(), broadcasts_)
            .read("MTU", mtu_parser(), mtu_)
            .read("PMTU", path_mtu_)
            .read("SET_FIX_ANNO", set_fix_annotation_)
            .complete() < 0) {
        return -1;
    }
    if (!parse_named(type, filter::icmp_type_names(), type_) || !is_error_type(type_)) {
        return errh->error("TYPE %<%s%> is not a type of ICMP error", type.c_str());
    }
    if (!parse_named(code, filter::icmp_code_names(type_), code_)) {
        return errh->error("CODE %<%s%> is not a code of that TYPE", code.c_str());
    }
    return 0;
}

void ICMPError::add_handlers() {
    expose_setting("src", source_);
    expose_setting("mtu", mtu_, {}, mtu_parser());
    expose_setting("pmtu", path_mtu_);
}

Routed ICMPError::route(Packet* packet) const {
    Packet* error = deserves_error(packet) ? make_error(packet) : nullptr;
    packet->kill();
    return {error};
}

bool ICMPError::is_unicast(IPAddress address) const {
    return address != IPAddress::make_broadcast() && !address.is_multicast() &&
           std::ranges::count(broadcasts_, address) == 0;
}

bool ICMPError::deserves_error(const Packet* packet) const {
    const IPHeader ip(network_bytes(packet));
    if (!ip.complete() || ip.fragment_offset() != 0) return false;
    if (ip.protocol() == IPPROTO_ICMP) {
        const Bytes icmp = transport_bytes(packet);
        if (icmp.size() < 4 || is_error_type(icmp[0])) return false;
    }
    const Packet::PacketType delivery = packet->packet_type_anno();
    if (delivery == Packet::BROADCAST || delivery == Packet::MULTICAST) return false;
    const uint32_t source = ntohl(ip.source().addr());
    const uint32_t source_net = source >> IN_CLASSA_NSHIFT;
    if (source_net == 0 || source_net == IN_LOOPBACKNET || IN_BADCLASS(source)) return false;
    return is_unicast(ip.source()) && is_unicast(ip.destination());
}

Packet* ICMPError::make_error(const Packet* packet) const {
    const Bytes datagram = network_bytes(packet);
    Bytes source_route = find_source_route(datagram);
    if (!source_route.empty()) {
        if (type_ == ICMP_REDIRECT) return nullptr;  // RFC 1812 5.2.7.2.
        const size_t problem = ICMP_PARAMPROB_ANNO(packet);
        const size_t start = source_route.data() - datagram.data();
        const bool at_fault = problem >= start && problem < start + source_route.size();
        if (type_ == ICMP_PARAMPROB && code_ == 0 && at_fault) source_route = {};
    }

    const size_t options_size = source_route.empty() ? 0 : source_route[IPOPT_OFFSET];
    const size_t header_size = IPHeader::min_size + options_size;
    const size_t size = std::min<size_t>(mtu_, header_size + ICMP_MINLEN + datagram.size());
    WritablePacket* error = Packet::make(size);
    if (!error) return nullptr;
    const std::span bytes(error->data(), size);
    std::ranges::fill(bytes.first(header_size + ICMP_MINLEN), 0);
    if (options_size > 0) {
        write_return_route(bytes.subspan(IPHeader::min_size, options_size), source_route);
    }
    write_ip_header(bytes.first(header_size), size, source_, IPHeader(datagram).source());
    write_icmp(bytes.subspan(header_size), packet);

    mark_ip_header(error, bytes);
    SET_FIX_IP_SRC_ANNO(error, set_fix_annotation_ ? 1 : 0);
    error->timestamp_anno().assign_now();
    return error;
}

void ICMPError::write_icmp(MutableBytes message, const Packet* packet) const {
    message[0] = type_;
    message[1] = code_;
    if (type_ == ICMP_PARAMPROB && code_ == 0) message[4] = ICMP_PARAMPROB_ANNO(packet);
    if (type_ == ICMP_REDIRECT) std::memcpy(&message[4], packet->dst_ip_anno().data(), 4);
    if (type_ == ICMP_UNREACH && code_ == ICMP_UNREACH_NEEDFRAG)
        store<uint16_t>(message, 6, path_mtu_);
    std::copy_n(packet->network_header(), message.size() - ICMP_MINLEN,
                message.data() + ICMP_MINLEN);
    store<uint16_t>(message, 2, Checksum().add(message).finish());
}

EXPORT_ELEMENT(ICMPError)

}  // namespace pawl::stock
