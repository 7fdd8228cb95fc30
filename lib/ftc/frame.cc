#include "lib/ftc/frame.hh"

#include "lib/base/hash.hh"
#include "lib/net/ip_view.hh"

namespace pawl::ftc {
namespace {

enum Offset : size_t {
    destination_at = 0,
    source_at = destination_at + sizeof(MacAddress),
    type_at = source_at + sizeof(MacAddress),
    version_at = EthernetHeader::size,
    kind_at = version_at + 1,
    lane_at = kind_at + 1,
    ip_offset_at = lane_at + 2,
    packet_size_at = ip_offset_at + 2,
    trailer_size_at = packet_size_at + 2,
};

// The headers go into the seed, so that one pass covers all. That includes the addresses: a log
// that reached the wrong node could commit without a replica that it had skipped.
uint64_t tag_of(Bytes frame, Bytes trailer, uint64_t seed) {
    const uint64_t start = load<uint64_t>(frame, 0) * 0x9e3779b97f4a7c15 +
                           load<uint64_t>(frame, 8) * 0xc2b2ae3d27d4eb4f;
    return fast_hash(trailer, (seed + start) ^ load<uint64_t>(frame, lane_at));
}

MacAddress mac_at(Bytes frame, size_t at) {
    MacAddress mac;
    std::memcpy(mac.data(), &frame[at], mac.size());
    return mac;
}

bool has_ring_type(Bytes frame) {
    return EthernetHeader::Type{load<uint16_t>(frame, type_at)} == EthernetHeader::Type::ring;
}

}  // namespace

bool RingFrame::is_for(const MacAddress& node, Bytes frame) {
    return frame.size() >= EthernetHeader::size && mac_at(frame, destination_at) == node &&
           has_ring_type(frame);
}

std::optional<RingFrame> RingFrame::parse(Bytes frame, uint64_t seed) {
    if (frame.size() < header_size || frame[version_at] != current_version) return {};
    const Kind kind{frame[kind_at]};
    const auto packet_size = load<uint16_t>(frame, packet_size_at);
    const size_t trailer_size = load<uint16_t>(frame, trailer_size_at);
    if (kind > Kind::superseded || trailer_size < bare_trailer_size(kind, 0) ||
        header_size + packet_size + trailer_size > frame.size()) {
        return {};
    }
    const Bytes trailer = frame.subspan(header_size + packet_size, trailer_size);
    const Bytes covered = trailer.first(trailer_size - tag_size);
    if (tag_of(frame, covered, seed) != load<uint64_t>(trailer, covered.size())) return {};
    return RingFrame{.destination = mac_at(frame, destination_at),
                     .source = mac_at(frame, source_at),
                     .kind = kind,
                     .lane = load<uint16_t>(frame, lane_at),
                     .ip_offset = load<uint16_t>(frame, ip_offset_at),
                     .packet_size = packet_size,
                     .epoch = load<Epoch>(covered, 0),
                     .body = covered.subspan(sizeof(Epoch))};
}

MutableBytes RingFrame::items_in(MutableBytes frame, size_t groups) const {
    const size_t start = header_size + packet_size + bare_trailer_size(kind, groups) - tag_size;
    return frame.subspan(start, frame.size() - tag_size - start);
}

void RingFrame::seal(MutableBytes frame, const Stamps& needs, size_t groups, uint64_t seed) const {
    const MutableBytes trailer = frame.subspan(header_size + packet_size);
    EthernetHeader{destination, source, EthernetHeader::Type::ring}.write(frame);
    frame[version_at] = current_version;
    frame[kind_at] = static_cast<uint8_t>(kind);
    store<uint16_t>(frame, lane_at, lane);
    store<uint16_t>(frame, ip_offset_at, ip_offset);
    store<uint16_t>(frame, packet_size_at, packet_size);
    store<uint16_t>(frame, trailer_size_at, trailer.size());
    store<Epoch>(trailer, 0, epoch);
    if (has_packet()) needs.write(trailer.subspan(sizeof(Epoch)), groups);
    const Bytes covered = trailer.first(trailer.size() - tag_size);
    store<uint64_t>(trailer, covered.size(), tag_of(frame, covered, seed));
}

bool looks_like_ring_frame(Bytes frame) {
    const auto content = frame_content(frame);
    return content && content->type == EthernetHeader::Type::ring;
}

uint16_t lane_of_packet(Bytes ip) {
    const auto view = IpView::parse(ip);
    return view ? view->symmetric_hash() >> 16 : 0;
}

uint16_t lane_of_frame(Bytes frame) {
    if (frame.size() < lane_at + sizeof(uint16_t)) return 0;
    if (has_ring_type(frame)) return load<uint16_t>(frame, lane_at);
    const auto offset = ip_offset_in_frame(frame);
    return offset ? lane_of_packet(frame.subspan(*offset)) : 0;
}

}  // namespace pawl::ftc
