#pragma once

#include <array>
#include <optional>

#include "lib/base/bytes.hh"
#include "lib/net/sequence.hh"

namespace pawl {

// A TCP header with the options that Pawl knows. Others, such as Fast Open, are skipped.
struct TcpHeader {
    static constexpr size_t min_size = 20;
    static constexpr size_t max_size = 60;
    static constexpr size_t data_offset_at = 12;
    static constexpr size_t flags_at = 13;
    static constexpr size_t checksum_offset = 16;
    static constexpr size_t timestamps_size = 12;
    static constexpr uint8_t max_window_scale = 14;  // RFC 7323 2.3

    // The ECN bits are left out: never echoing them is how a host declines (RFC 3168 6.1.1).
    enum Flag : uint8_t { fin = 1, syn = 2, rst = 4, psh = 8, ack = 16 };

    struct Timestamps {
        Seq value;
        Seq echo;
    };

    uint16_t source_port = 0;
    uint16_t destination_port = 0;
    Seq sequence{};
    Seq acknowledgment{};
    uint8_t flags = 0;
    uint16_t window = 0;

    std::optional<uint16_t> mss{};
    std::optional<uint8_t> window_scale{};
    bool sack_permitted = false;
    std::optional<Timestamps> timestamps{};
    std::array<SeqRange, 4> sack_blocks{};
    uint8_t sack_count = 0;

    bool has(Flag flag) const { return (flags & flag) != 0; }
    std::span<const SeqRange> sacks() const { return {sack_blocks.data(), sack_count}; }
    // Does nothing when the header has no room for another block.
    void add_sack(SeqRange block);

    // The size that a header claims to have. The caller has checked that `data_offset_at` is there.
    static size_t claimed_size(Bytes bytes) { return size_t{bytes[data_offset_at]} >> 4 << 2; }
    // The size of the header that starts a segment, or nothing if it is too small or cut short.
    static std::optional<size_t> size_in(Bytes segment) {
        if (segment.size() < min_size) return std::nullopt;
        const size_t claimed = claimed_size(segment);
        if (claimed < min_size || claimed > segment.size()) return std::nullopt;
        return claimed;
    }

    // Fills in this header and returns its size on the wire, or nothing if it is malformed.
    std::optional<size_t> parse(Bytes bytes);
    // The size as written, with options.
    size_t size() const;
    // Leaves the checksum zero.
    void write(MutableBytes out) const;
};

}  // namespace pawl
