#include "lib/net/segmentation.hh"

#include <algorithm>

#include "lib/net/tcp_header.hh"

namespace pawl {
namespace {

constexpr size_t sctp_checksum_at = 8;
constexpr uint8_t first_segment_flags = 0x80;  // CWR.
constexpr uint8_t last_segment_flags = 0x09;   // PSH and FIN.

// To UDP, zero means that there is no checksum (RFC 768). The other form of zero suits TCP too.
uint16_t nonzero(uint16_t checksum) {
    return checksum == 0 ? 0xffff : checksum;
}

// RFC 9260 appendix A. Linux leaves SCTP's CRC to the device as it does a checksum.
void finish_crc32c(MutableBytes sctp) {
    store<uint32_t>(sctp, sctp_checksum_at, 0);
    uint32_t crc = UINT32_MAX;
    for (const uint8_t byte : sctp) {
        crc ^= byte;
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82f63b78;
    }
    store<uint32_t>(sctp, sctp_checksum_at, __builtin_bswap32(~crc));
}

bool matches(const IpView& ip, Offload::Segmentation kind) {
    switch (kind) {
        case Offload::Segmentation::tcp4: return ip.protocol == IpView::tcp && ip.version == 4;
        case Offload::Segmentation::tcp6: return ip.protocol == IpView::tcp && ip.version == 6;
        case Offload::Segmentation::udp: return ip.protocol == IpView::udp;
        default: return false;
    }
}

std::optional<size_t> transport_header_size(const IpView& ip) {
    if (ip.protocol == IpView::tcp) return TcpHeader::size_in(ip.transport);
    if (ip.transport.size() < UdpHeader::size) return std::nullopt;
    return UdpHeader::size;
}

Checksum pseudo_header_without_length(const IpView& ip, const Offload& offload) {
    if (ip.version == 4) return Checksum().add(ip.packet.subspan(12, 8)).add(ip.protocol);
    if (ip.header_size() == Ipv6Header::size || offload.checksum != Offload::Checksum::partial) {
        return Checksum().add(ip.packet.subspan(8, 32)).add(ip.protocol);
    }
    // A routing header may hold the final destination, which the sender's own sum covers.
    const size_t at =
        ip.protocol == IpView::tcp ? TcpHeader::checksum_offset : UdpHeader::checksum_offset;
    return Checksum().add(load<uint16_t>(ip.transport, at)).add(0xffff - ip.transport.size());
}

// Later fragments carry only the options that have the copied flag. The rest become no-ops.
void blank_uncopied_options(MutableBytes options) {
    constexpr uint8_t end = 0;
    constexpr uint8_t no_op = 1;
    constexpr uint8_t copied = 0x80;
    while (options.size() >= 2 && options[0] != end) {
        const size_t size =
            options[0] == no_op ? 1 : std::clamp<size_t>(options[1], 2, options.size());
        if ((options[0] & copied) == 0) std::fill_n(options.begin(), size, no_op);
        options = options.subspan(size);
    }
}

}  // namespace

bool finish_checksum(MutableBytes frame, const Offload& offload) {
    const bool sctp = offload.checksum_offset == sctp_checksum_at;
    const size_t field_size = sctp ? 4 : 2;
    if (offload.checksum_start + offload.checksum_offset + field_size > frame.size()) return false;
    const MutableBytes covered = frame.subspan(offload.checksum_start);
    if (sctp) {
        finish_crc32c(covered);
    } else {
        const uint16_t checksum = Checksum().add(covered).finish();
        store<uint16_t>(covered, offload.checksum_offset, nonzero(checksum));
    }
    return true;
}

void fragment_ipv4(Bytes frame, size_t ip_offset, size_t mtu, std::vector<Frame>& fragments) {
    constexpr uint16_t more_fragments = 0x2000;
    const auto ip = IpView::parse(frame.subspan(std::min(ip_offset, frame.size())));
    if (!ip || ip->version != 4 || mtu < ip->header_size() + 8 ||
        ip->fragment_offset + ip->packet.size() > UINT16_MAX) {
        return;
    }
    const Bytes headers = frame.first(ip_offset + ip->header_size());
    for_each_piece(ip->transport, (mtu - ip->header_size()) / 8 * 8, [&](Bytes piece) {
        Slice fragment = Slice::allocate(headers.size() + piece.size());
        const MutableBytes out = fragment.writable();
        copy_bytes(piece, copy_bytes(headers, out.data()));

        const MutableBytes header = out.subspan(ip_offset, ip->header_size());
        const size_t offset = piece.data() - ip->transport.data();
        const bool more = ip->more_fragments || offset + piece.size() < ip->transport.size();
        if (offset != 0) blank_uncopied_options(header.subspan(Ipv4Header::size));
        store<uint16_t>(header, 2, header.size() + piece.size());
        store<uint16_t>(header, 6,
                        (ip->fragment_offset + offset) / 8 | (more ? more_fragments : 0));
        Ipv4Header::set_checksum(header);
        fragments.push_back({std::move(fragment)});
    });
}

std::optional<Segments> Segments::of(Bytes frame, size_t ip_offset, const Offload& offload) {
    if (ip_offset > frame.size() || offload.segment_size == 0) return std::nullopt;
    const auto ip = IpView::parse(frame.subspan(ip_offset));
    if (!ip || ip->is_fragment() || !matches(*ip, offload.segmentation)) return std::nullopt;
    const auto header_size = transport_header_size(*ip);
    if (!header_size) return std::nullopt;

    Segments segments;
    segments.ip_offset_ = ip_offset;
    segments.transport_offset_ = ip_offset + ip->header_size();
    if (offload.checksum == Offload::Checksum::partial &&
        offload.checksum_start != segments.transport_offset_) {
        return std::nullopt;
    }
    segments.headers_ = frame.first(segments.transport_offset_ + *header_size);
    segments.payload_ = ip->transport.subspan(*header_size);
    segments.segment_size_ = offload.segment_size;
    segments.count_ =
        (std::max<size_t>(segments.payload_.size(), 1) - 1) / offload.segment_size + 1;
    if (segments.count_ > max_count) return std::nullopt;
    segments.tcp_ = ip->protocol == IpView::tcp;
    segments.pseudo_header_ = pseudo_header_without_length(*ip, offload);
    return segments;
}

void Segments::write(size_t index, MutableBytes out) const {
    const Bytes data = payload(index);
    out = out.first(frame_size(index));
    std::copy(data.begin(), data.end(), std::copy(headers_.begin(), headers_.end(), out.begin()));
    patch_ip(index, out.subspan(ip_offset_));

    const MutableBytes transport = out.subspan(transport_offset_);
    if (tcp_) {
        patch_tcp(index, transport);
    } else {
        store<uint16_t>(transport, UdpHeader::length_at, transport.size());
    }
    const size_t at = tcp_ ? TcpHeader::checksum_offset : UdpHeader::checksum_offset;
    store<uint16_t>(transport, at, 0);
    const uint16_t checksum =
        Checksum(pseudo_header_).add(transport.size()).add(transport).finish();
    store<uint16_t>(transport, at, nonzero(checksum));
}

Bytes Segments::payload(size_t index) const {
    const Bytes rest = payload_.subspan(index * segment_size_);
    return rest.first(std::min(rest.size(), segment_size_));
}

void Segments::patch_ip(size_t index, MutableBytes packet) const {
    if (packet[0] >> 4 == 6) {
        store<uint16_t>(packet, 4, packet.size() - Ipv6Header::size);
        return;
    }
    const MutableBytes header = packet.first(transport_offset_ - ip_offset_);
    store<uint16_t>(header, 2, packet.size());
    store<uint16_t>(header, Ipv4Header::id_at, load<uint16_t>(header, Ipv4Header::id_at) + index);
    Ipv4Header::set_checksum(header);
}

void Segments::patch_tcp(size_t index, MutableBytes segment) const {
    store<uint32_t>(segment, 4, load<uint32_t>(segment, 4) + index * segment_size_);
    if (index != 0) segment[TcpHeader::flags_at] &= ~first_segment_flags;
    if (index != count_ - 1) segment[TcpHeader::flags_at] &= ~last_segment_flags;
}

}  // namespace pawl
