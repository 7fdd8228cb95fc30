#pragma once

#include <array>
#include <cstdint>

#include "lib/net/tcp_header.hh"

namespace pawl::middlebox {

enum class TcpPhase : uint8_t { opening, established, half_closed, closed, reset };

constexpr const char* to_string(TcpPhase phase) {
    constexpr std::array names = {"opening", "established", "half-closed", "closed", "reset"};
    return names[static_cast<size_t>(phase)];
}

// How long a connection may be idle. The defaults are the least that RFC 5382 REQ-5 allows.
struct TcpTimeouts {
    uint32_t opening = 240;
    uint32_t established = 7440;  // Half-closed too: data may still flow one way.
    uint32_t closed = 240;        // After both FINs, or a RST (RFC 7857 2.2).

    constexpr uint32_t of(TcpPhase phase) const {
        if (phase == TcpPhase::opening) return opening;
        return phase == TcpPhase::closed || phase == TcpPhase::reset ? closed : established;
    }
};

// Follows a connection by its flags, as in RFC 7857 2. It checks no sequence numbers, so no
// segment ends a connection: it can only shorten the timeout. Data changes nothing in it.
class TcpTracker {
  public:
    // The flags of a TCP header, which must have at least 14 bytes.
    static uint8_t flags_of(Bytes header) { return header[13]; }
    static constexpr bool is_opening(uint8_t flags) {
        return (flags & (TcpHeader::syn | TcpHeader::ack | TcpHeader::rst | TcpHeader::fin)) ==
               TcpHeader::syn;
    }

    // `reply` tells the two directions apart. It does not matter which of them opened.
    constexpr void observe(uint8_t flags, bool reply) {
        if ((flags & TcpHeader::rst) != 0) return set(was_reset);
        if (is_opening(flags)) {
            // The tuple is being reused. If the SYN is a stray, an open connection stays open.
            return clear(is_over() ? UINT8_MAX : both_finished);
        }
        if ((flags & TcpHeader::ack) == 0) return;
        clear(was_reset);  // If the RST was real, this segment will draw another.
        set(reply ? reply_acknowledged : forward_acknowledged);
        if ((flags & TcpHeader::fin) != 0) set(reply ? reply_finished : forward_finished);
    }

    // A connection is established once each end has acknowledged the other. That covers a
    // simultaneous open and a flow first seen in mid-stream, and leaves out a SYN flood.
    constexpr TcpPhase phase() const {
        if (has(both_finished)) return TcpPhase::closed;
        if (has(was_reset)) return TcpPhase::reset;
        if (!has(both_acknowledged)) return TcpPhase::opening;
        return (seen_ & both_finished) != 0 ? TcpPhase::half_closed : TcpPhase::established;
    }
    // Whether a SYN would now begin another connection.
    constexpr bool is_over() const { return has(both_finished) || has(was_reset); }

    bool operator==(const TcpTracker&) const = default;

  private:
    enum Seen : uint8_t {
        forward_acknowledged = 1,
        reply_acknowledged = 2,
        both_acknowledged = forward_acknowledged | reply_acknowledged,
        forward_finished = 4,
        reply_finished = 8,
        both_finished = forward_finished | reply_finished,
        was_reset = 16,
    };

    constexpr bool has(uint8_t all) const { return (seen_ & all) == all; }
    constexpr void set(uint8_t bits) { seen_ |= bits; }
    constexpr void clear(uint8_t bits) { seen_ &= ~bits; }

    uint8_t seen_ = 0;
};

}  // namespace pawl::middlebox
