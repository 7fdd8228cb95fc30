#include "elements/common/vnet_header.hh"

#include <algorithm>

#include "lib/net/tcp_header.hh"

namespace pawl {
namespace {

// Virtio 1.2, section 5.1.6.
constexpr uint8_t flag_needs_checksum = 1;
constexpr uint8_t flag_data_valid = 2;
constexpr uint8_t gso_none = 0;
constexpr uint8_t gso_tcp4 = 1;
constexpr uint8_t gso_tcp6 = 4;
constexpr uint8_t gso_udp = 5;
constexpr uint8_t gso_ecn = 0x80;

// The kernel puts this much of a large frame in one piece, which saves it pulling up the headers.
constexpr size_t usual_headers_length = 128;

// A device must be told of the CWR flag, which belongs on the first segment alone.
uint8_t ecn_bit(std::span<const uint8_t> frame, const Offload& offload) {
    constexpr uint8_t tcp_cwr = 0x80;
    const size_t at = offload.checksum_start + TcpHeader::flags_at;
    const bool located = offload.checksum == Offload::Checksum::partial && at < frame.size();
    return located && (frame[at] & tcp_cwr) ? gso_ecn : 0;
}

uint8_t gso_type_of(std::span<const uint8_t> frame, const Offload& offload) {
    switch (offload.segmentation) {
        case Offload::Segmentation::tcp4: return gso_tcp4 | ecn_bit(frame, offload);
        case Offload::Segmentation::tcp6: return gso_tcp6 | ecn_bit(frame, offload);
        case Offload::Segmentation::udp: return gso_udp;
        default: return gso_none;
    }
}

Offload::Segmentation segmentation_of(uint8_t gso_type) {
    switch (gso_type & ~gso_ecn) {
        case gso_tcp4: return Offload::Segmentation::tcp4;
        case gso_tcp6: return Offload::Segmentation::tcp6;
        case gso_udp: return Offload::Segmentation::udp;
        default: return Offload::Segmentation::none;
    }
}

}  // namespace

VnetHeader VnetHeader::describe(std::span<const uint8_t> frame, const Offload& offload) {
    VnetHeader header{};
    header.header_length = static_cast<uint16_t>(std::min(frame.size(), usual_headers_length));
    header.gso_type = gso_type_of(frame, offload);
    if (header.gso_type != gso_none) header.gso_size = offload.segment_size;
    if (offload.checksum == Offload::Checksum::partial) {
        header.flags = flag_needs_checksum;
        header.checksum_start = offload.checksum_start;
        header.checksum_offset = offload.checksum_offset;
    }
    return header;
}

Offload VnetHeader::offload() const {
    Offload result{.segmentation = segmentation_of(gso_type)};
    if (result.segmentation != Offload::Segmentation::none) result.segment_size = gso_size;
    if (flags & flag_needs_checksum) {
        result.checksum = Offload::Checksum::partial;
        result.checksum_start = checksum_start;
        result.checksum_offset = checksum_offset;
    } else if (flags & flag_data_valid) {
        result.checksum = Offload::Checksum::verified;
    }
    return result;
}

}  // namespace pawl
