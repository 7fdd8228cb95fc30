#pragma once

#include "lib/acceltcp/cookie_format.h"
#include "lib/tcp/handshake.hh"

// A handshake that keeps no state, and needs no log entry until it is complete.

namespace pawl::acceltcp {

// The key changes this often, and the one before it is still accepted.
inline constexpr Duration cookie_period = 16s;

struct CookieKey {
    Secret::Key bytes{};
    uint8_t number = 0;
};

// The SYN-ACK. Without timestamps it has no room for SACK or a window scale, and offers neither.
TcpHeader make_cookie(const tcp::Config& config, const CookieKey& key, const Flow& flow,
                      const TcpHeader& syn);

// The keys that follow from one root, which all of a group's shards share.
class CookieKeys {
  public:
    struct Verdict {
        enum class Kind : uint8_t {
            none,
            first,  // The segment that follows the client's SYN.
            later,  // One behind it, which would shift the stream if it opened the connection.
        };

        Kind kind = Kind::none;
        tcp::Agreement agreement{};
        Time expires{};
    };

    CookieKeys(const tcp::Config& config, const Secret& root, Time now);

    const CookieKey& current() const { return keys_[1]; }
    Time replaced_at() const { return replaced_at_; }
    Verdict check(const Flow& flow, const TcpHeader& ack) const;

  private:
    Verdict check(const Flow& flow, const TcpHeader& ack, size_t key, uint32_t options) const;

    tcp::Config config_;
    Time replaced_at_;
    // The last, this, and the next: shards' clocks differ a little.
    std::array<CookieKey, 3> keys_;
};

}  // namespace pawl::acceltcp
