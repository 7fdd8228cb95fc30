#pragma once

#include <optional>
#include <vector>

#include "lib/net/checksum.hh"
#include "lib/net/frame.hh"
#include "lib/net/ip_view.hh"

// Cutting frames to the size that the wire takes, and the rest of a device's offloaded work.

namespace pawl {

// Completes a partial checksum. False if the offload's positions lie outside the frame.
bool finish_checksum(MutableBytes frame, const Offload& offload);

// Appends the fragments of an IPv4 packet (RFC 791), each behind the frame's link header. Appends
// nothing if the packet is malformed.
void fragment_ipv4(Bytes frame, size_t ip_offset, size_t mtu, std::vector<Frame>& fragments);

// The wire packets that one large TCP or UDP frame stands for. It points into that frame.
class Segments {
  public:
    // Enough for 64 KiB in segments of 64 bytes.
    static constexpr size_t max_count = 1024;

    // Nothing if the frame is not what `offload` says, is a tunnel's, or needs too many segments.
    static std::optional<Segments> of(Bytes frame, size_t ip_offset, const Offload& offload);

    size_t count() const { return count_; }
    size_t frame_size(size_t index) const { return headers_.size() + payload(index).size(); }
    // Writes frame_size(index) bytes, with finished checksums.
    void write(size_t index, MutableBytes out) const;

  private:
    Segments() = default;

    Bytes payload(size_t index) const;
    void patch_ip(size_t index, MutableBytes packet) const;
    void patch_tcp(size_t index, MutableBytes segment) const;

    Bytes headers_;  // From the frame's start to the payload.
    Bytes payload_;
    size_t ip_offset_ = 0;
    size_t transport_offset_ = 0;
    size_t segment_size_ = 0;
    size_t count_ = 0;
    bool tcp_ = false;
    Checksum pseudo_header_;  // Without the length.
};

}  // namespace pawl
