#include "lib/net/coalescing.hh"

#include <algorithm>

#include "lib/net/tcp_header.hh"

namespace pawl {
namespace {

constexpr uint8_t dont_fragment_bit = 0x40;
constexpr uint8_t ecn_echo = 0x40;

bool agree_on(Bytes one, Bytes other, size_t at, size_t size) {
    return std::memcmp(one.data() + at, other.data() + at, size) == 0;
}

}  // namespace

std::optional<Coalescer::Segment> Coalescer::Segment::parse(Bytes frame, const Offload& offload) {
    const auto offset = ip_offset_in_frame(frame);
    const auto ip = offset ? IpView::parse(frame.subspan(*offset)) : std::nullopt;
    if (!ip || ip->protocol != IpView::tcp || !ip->has_transport_header()) return std::nullopt;
    const auto size = TcpHeader::size_in(ip->transport);
    if (!size) return std::nullopt;

    Segment segment{frame.first(*offset), *ip, ip->transport.first(*size),
                    ip->transport.subspan(*size)};
    const bool has_plain_ip =
        !ip->is_fragment() &&
        ip->header_size() == (ip->version == 4 ? Ipv4Header::size : Ipv6Header::size);
    const uint8_t flags = segment.tcp_header[TcpHeader::flags_at] & ~(TcpHeader::psh | ecn_echo);
    segment.is_verified = offload.checksum != Offload::Checksum::unverified;
    segment.may_join = has_plain_ip && flags == TcpHeader::ack && !segment.payload.empty() &&
                       offload.segmentation == Offload::Segmentation::none;
    return segment;
}

bool Coalescer::Segment::is_in_flow_of(const Segment& other) const {
    return agree_on(tcp_header, other.tcp_header, 0, 4) && ip.source == other.ip.source &&
           ip.destination == other.ip.destination;
}

// All but the lengths, the checksums, the sequence number and PSH.
bool Coalescer::Segment::has_headers_of(const Segment& first, size_t index) const {
    if (!std::ranges::equal(link_header, first.link_header) ||
        tcp_header.size() != first.tcp_header.size()) {
        return false;
    }
    const auto ip_agrees = [&](size_t at, size_t size) {
        return agree_on(ip.packet, first.ip.packet, at, size);
    };
    const auto tcp_agrees = [&](size_t at, size_t size) {
        return agree_on(tcp_header, first.tcp_header, at, size);
    };
    const bool has_next_id = ip.fragment_id == static_cast<uint16_t>(first.ip.fragment_id + index);
    const bool is_same_ip = ip.version == 4 ? ip_agrees(0, 2) && ip_agrees(6, 4) &&
                                                  (has_next_id || ip.packet[6] & dont_fragment_bit)
                                            : ip_agrees(0, 4) && ip_agrees(6, 2);
    const uint8_t other_flags =
        tcp_header[TcpHeader::flags_at] ^ first.tcp_header[TcpHeader::flags_at];
    return is_same_ip && tcp_agrees(8, 5) && (other_flags & ~TcpHeader::psh) == 0 &&
           tcp_agrees(14, 2) && tcp_agrees(18, tcp_header.size() - 18);
}

// The large frame gets new checksums, which must not vouch for a damaged segment.
bool Coalescer::Segment::is_intact() const {
    return (ip.version != 4 || Checksum().add(ip.packet.first(Ipv4Header::size)).finish() == 0) &&
           (is_verified || ip.transport_checksum_holds());
}

size_t Coalescer::add(Bytes frame, const Offload& offload) {
    const auto segment = Segment::parse(frame, offload);
    Run* run = segment ? latest_run_of(*segment) : nullptr;
    if (run == nullptr || !extend(*run, *segment)) {
        run = &(run_[runs_++] = {segment});
        if (segment) {
            run->payload_size = segment->payload.size();
            run->is_open = segment->may_join &&
                           (segment->tcp_header[TcpHeader::flags_at] & TcpHeader::psh) == 0;
        }
    }
    const size_t index = run - run_.data();
    member_[frames_++] = {index, segment ? segment->payload : Bytes()};
    return index;
}

Coalescer::Run* Coalescer::latest_run_of(const Segment& segment) {
    for (size_t index = runs_; index-- > 0;) {
        Run& run = run_[index];
        if (run.first && segment.is_in_flow_of(*run.first)) return &run;
    }
    return nullptr;
}

bool Coalescer::extend(Run& run, const Segment& segment) {
    const Segment& first = *run.first;
    const size_t size = segment.payload.size();
    const uint32_t next = load<uint32_t>(first.tcp_header, 4) + run.payload_size;
    const size_t headers = first.ip.header_size() + first.tcp_header.size();
    if (!run.is_open || !segment.may_join || size > first.payload.size() ||
        load<uint32_t>(segment.tcp_header, 4) != next ||
        headers + run.payload_size + size > UINT16_MAX ||
        !segment.has_headers_of(first, run.count) || !segment.is_intact() ||
        (run.count == 1 && !first.is_intact())) {
        return false;
    }
    ++run.count;
    run.payload_size += size;
    run.is_pushed = (segment.tcp_header[TcpHeader::flags_at] & TcpHeader::psh) != 0;
    run.is_open = !run.is_pushed && size == first.payload.size();
    return true;
}

size_t Coalescer::frame_size(size_t run) const {
    const Segment& first = *run_[run].first;
    return first.payload.data() - first.link_header.data() + run_[run].payload_size;
}

Offload Coalescer::write(size_t run, MutableBytes out) const {
    const Segment& first = *run_[run].first;
    uint8_t* end = copy_bytes({first.link_header.data(), first.payload.data()}, out.data());
    for (const Member& member : std::span(member_).first(frames_)) {
        if (member.run == run) end = copy_bytes(member.payload, end);
    }

    const MutableBytes packet(out.data() + first.link_header.size(), end);
    const MutableBytes tcp = packet.subspan(first.ip.header_size());
    const bool is_v4 = first.ip.version == 4;
    if (is_v4) {
        store<uint16_t>(packet, 2, packet.size());
        Ipv4Header::set_checksum(packet.first(Ipv4Header::size));
    } else {
        store<uint16_t>(packet, 4, tcp.size());
    }
    if (run_[run].is_pushed) tcp[TcpHeader::flags_at] |= TcpHeader::psh;
    const Checksum pseudo =
        pseudo_header(first.ip.source, first.ip.destination, IpView::tcp, tcp.size());
    store<uint16_t>(tcp, TcpHeader::checksum_offset, pseudo.partial());
    return {.checksum = Offload::Checksum::partial,
            .segmentation = is_v4 ? Offload::Segmentation::tcp4 : Offload::Segmentation::tcp6,
            .segment_size = static_cast<uint16_t>(first.payload.size()),
            .checksum_start = static_cast<uint16_t>(tcp.data() - out.data()),
            .checksum_offset = TcpHeader::checksum_offset};
}

}  // namespace pawl
