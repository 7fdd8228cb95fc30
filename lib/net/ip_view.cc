#include "lib/net/ip_view.hh"

#include <algorithm>

namespace pawl {
namespace {

constexpr size_t max_extension_headers = 8;

// RFC 8200 4, and RFC 4302.
enum Extension : uint8_t { hop_by_hop = 0, routing = 43, fragment = 44, auth = 51, options = 60 };

bool is_extension(uint8_t type) {
    return type == hop_by_hop || type == routing || type == fragment || type == auth ||
           type == options;
}

bool parse_v4(IpView& view, Bytes bytes, bool whole) {
    const size_t header_size = (bytes[0] & 0xf) * size_t{4};
    const size_t total = load<uint16_t>(bytes, 2);
    if (header_size < Ipv4Header::size || header_size > std::min(total, bytes.size()) ||
        (whole && total > bytes.size())) {
        return false;
    }
    const auto fragment_field = load<uint16_t>(bytes, 6);
    view.protocol = bytes[9];
    view.more_fragments = (fragment_field & 0x2000) != 0;
    view.fragment_offset = (fragment_field & 0x1fff) * 8;
    view.fragment_id = load<uint16_t>(bytes, Ipv4Header::id_at);
    view.source = IpAddress::v4(load<uint32_t>(bytes, Ipv4Header::source_at));
    view.destination = IpAddress::v4(load<uint32_t>(bytes, Ipv4Header::destination_at));
    view.packet = bytes.first(std::min(total, bytes.size()));
    view.transport = view.packet.subspan(header_size);
    return true;
}

bool parse_v6(IpView& view, Bytes bytes, bool whole) {
    const size_t total = Ipv6Header::size + load<uint16_t>(bytes, 4);
    if (bytes.size() < (whole ? total : Ipv6Header::size)) return false;
    view.protocol = bytes[6];
    view.source = load_ipv6(bytes, Ipv6Header::source_at);
    view.destination = load_ipv6(bytes, Ipv6Header::destination_at);
    view.packet = bytes.first(std::min(total, bytes.size()));
    Bytes rest = view.packet.subspan(Ipv6Header::size);
    for (size_t seen = 0; is_extension(view.protocol) && view.fragment_offset == 0; ++seen) {
        if (seen == max_extension_headers || rest.size() < 8) return false;
        size_t size = view.protocol == auth ? (rest[1] + 2) * 4 : (rest[1] + 1) * 8;
        if (view.protocol == fragment) {
            if (view.is_fragment()) return false;
            size = 8;
            view.more_fragments = (rest[3] & 1) != 0;
            view.fragment_offset = load<uint16_t>(rest, 2) & 0xfff8;
            view.fragment_id = load<uint32_t>(rest, 4);
            view.fragment_header_end = view.packet.size() - rest.size() + size;
        }
        if (view.protocol == routing && rest[3] != 0) view.has_segments_left = true;
        if (size > rest.size()) return false;
        view.protocol = rest[0];
        rest = rest.subspan(size);
    }
    view.transport = rest;
    return true;
}

std::optional<IpView> parse_either(Bytes bytes, bool whole) {
    std::optional<IpView> view;
    if (bytes.size() < Ipv4Header::size) return view;
    const uint8_t version = view.emplace().version = bytes[0] >> 4;
    if (version == 4 ? !parse_v4(*view, bytes, whole)
                     : version != 6 || !parse_v6(*view, bytes, whole)) {
        view.reset();
    }
    return view;
}

}  // namespace

std::optional<IpView> IpView::parse(Bytes bytes) {
    return parse_either(bytes, true);
}

std::optional<IpView> IpView::parse_quoted(Bytes bytes) {
    return parse_either(bytes, false);
}

bool IpView::is_source_routed() const {
    enum Option : uint8_t { end = 0, padding = 1, loose_route = 131, strict_route = 137 };
    if (version == 6) return has_segments_left;
    Bytes rest = packet.first(header_size()).subspan(Ipv4Header::size);
    while (!rest.empty() && rest[0] != end) {
        if (rest[0] == loose_route || rest[0] == strict_route) return true;
        if (rest[0] != padding && (rest.size() < 2 || rest[1] < 2 || rest[1] > rest.size())) {
            return true;
        }
        rest = rest.subspan(rest[0] == padding ? 1 : rest[1]);
    }
    return false;
}

bool IpView::transport_checksum_holds() const {
    Checksum sum;
    if (protocol != icmp) sum = pseudo_header(source, destination, protocol, transport.size());
    return sum.add(transport).finish() == 0;
}

uint32_t IpView::symmetric_hash() const {
    uint64_t sum = uint64_t{source.to_v4()} + destination.to_v4();
    if (!is_fragment()) sum += (uint64_t{source_port()} + destination_port()) << 33;
    return static_cast<uint32_t>((sum ^ sum >> 29) * 0x9e3779b97f4a7c15 >> 32);
}

std::optional<FrameContent> frame_content(Bytes frame) {
    using Type = EthernetHeader::Type;
    const size_t limit = std::min(frame.size(), EthernetHeader::size + 2 * VlanTag::size);
    for (size_t at = EthernetHeader::size; at <= limit; at += VlanTag::size) {
        const Type type{load<uint16_t>(frame, at - 2)};
        if (type != Type::vlan && type != Type::service_vlan) return FrameContent{type, at};
    }
    return std::nullopt;
}

std::optional<size_t> ip_offset_in_frame(Bytes frame) {
    using Type = EthernetHeader::Type;
    const auto content = frame_content(frame);
    if (!content || (content->type != Type::ipv4 && content->type != Type::ipv6)) return {};
    return content->offset;
}

}  // namespace pawl
