#pragma once

#include <array>
#include <optional>

#include "lib/base/slice.hh"

namespace pawl::channel {

using SharedKey = std::array<uint8_t, 32>;
// Random for each start of a process, and never zero.
using Incarnation = uint64_t;

// 64 hex digits, with any white space among them.
std::optional<SharedKey> parse_key(std::string_view text);

// A secret number for one purpose, the same on every node that has the key.
uint64_t derive_seed(const SharedKey& key, std::string_view purpose);

// The start of every datagram. A body and a tag follow it.
struct Envelope {
    static constexpr size_t size = 32;
    static constexpr size_t tag_size = 16;
    static constexpr size_t overhead = size + tag_size;
    static constexpr uint8_t current_version = 2;
    enum class Kind : uint8_t { heartbeat = 1, log = 2, ack = 3, plea = 4, ruling = 5 };

    uint8_t version = current_version;
    Kind kind{};
    uint16_t sealed = 0;  // This much of the body is encrypted. The rest is only checksummed.
    uint32_t stream = 0;
    Incarnation sender = 0;
    uint64_t counter = 0;  // Never repeated under one key, so it is also the nonce.
    uint64_t sequence = 0;

    static std::optional<Envelope> parse(Bytes datagram);
    void write(MutableBytes datagram) const;
    static MutableBytes body(MutableBytes datagram) {
        return datagram.subspan(size, datagram.size() - overhead);
    }
};

// One process, as its peers know it.
struct Identity {
    SharedKey key{};
    std::array<uint8_t, 16> group{};  // Keeps apart the groups that share a key.
    Incarnation self = 0;
};

// The keys for one kind of datagram from one incarnation.
class Cipher {
  public:
    static constexpr Incarnation anyone = 0;

    struct Purpose {
        Envelope::Kind kind{};
        Incarnation sender = 0;
        Incarnation receiver = anyone;
        uint16_t lane = 0;
        uint32_t stream = 0;
    };

    Cipher() = default;
    Cipher(const Identity& identity, const Purpose& purpose);

    // Both work in place on a whole datagram. seal() writes the envelope and the tag.
    void seal(const Envelope& envelope, MutableBytes datagram) const;
    bool open(const Envelope& envelope, MutableBytes datagram) const;
    // A datagram with all of `body` encrypted.
    Slice message(Envelope envelope, Bytes body) const;

  private:
    using Summary = std::array<uint8_t, Envelope::size + 8>;
    Summary summarize(const Envelope& envelope, MutableBytes datagram) const;

    std::array<uint8_t, 32> seal_key_{};
    std::array<uint8_t, 16> tag_key_{};
    uint64_t checksum_seed_ = 0;
};

}  // namespace pawl::channel
