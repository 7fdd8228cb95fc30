#pragma once

#include <string>

#include "lib/base/byte_buffer.hh"
#include "lib/channel/cipher.hh"

// The handshake and the framing of a control connection. docs/chain-control.md has the format.

namespace pawl::ftc::control {

using Nonce = std::array<uint8_t, 22>;

// Limits on a message's body.
inline constexpr size_t max_hello = 256;
inline constexpr size_t max_request = size_t{64} << 10;
inline constexpr size_t max_state_message = size_t{256} << 20;  // It holds whole partitions.

inline std::string_view as_text(Bytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// How messages are protected. The client chooses.
enum class Suite : uint8_t {
    none = 0,       // In the node's opening.
    hmac = 1,       // HMAC-SHA256, which every language has.
    encrypted = 2,  // ChaCha20-Poly1305, for state.
};

// The first bytes that each side sends.
struct Opening {
    static constexpr size_t size = 32;
    static constexpr uint8_t current_version = 1;

    uint8_t version = current_version;
    Suite suite = Suite::none;
    Nonce nonce{};

    static std::optional<Opening> parse(Bytes bytes);
    std::array<uint8_t, size> bytes() const;
};

// One side of a connection, after the openings. A frame is a length, a body and a tag.
class Link {
  public:
    enum class Role : uint8_t { client, node };
    static constexpr size_t header_size = 4;
    // Sent in place of a frame to a client that did not prove that it has the key.
    static constexpr std::array<uint8_t, header_size> denial{0xff, 0xff, 0xff, 0xff};

    Link(const channel::SharedKey& key, const Opening& node, const Opening& client, Role role);

    Suite suite() const { return suite_; }
    // From a frame's header. Nothing if its body is larger than `max_body`.
    std::optional<size_t> frame_size(Bytes header, size_t max_body) const;
    // Appends the next frame.
    void seal(Bytes body, ByteBuffer& out);
    // Returns the body, in place, or nothing unless this is the very next frame from the peer.
    std::optional<Bytes> open(MutableBytes frame);

  private:
    size_t tag_size() const { return suite_ == Suite::hmac ? 32 : 16; }

    std::array<uint8_t, 32> key_{};
    Suite suite_;
    Role role_;
    uint64_t sent_ = 0;
    uint64_t received_ = 0;
};

// A client's first message.
inline std::string hello(std::string_view chain) {
    return "hello " + std::string(chain);
}

// The node's side of a handshake. It needs no more memory than its own size.
class Gate {
  public:
    enum class Verdict : uint8_t { undecided, admitted, malformed, wrong_key, wrong_chain };

    // The key and the name must outlive it. The nonce must be fresh.
    Gate(const channel::SharedKey& key, std::string_view chain, const Nonce& nonce);

    std::array<uint8_t, Opening::size> opening() const { return opening_.bytes(); }
    // Where the next bytes go. It never reaches past the hello.
    MutableBytes space() { return MutableBytes(input_).subspan(size_, wanted_ - size_); }
    // Takes `count` bytes in space(). With a verdict, it appends what to tell the client.
    Verdict advance(size_t count, ByteBuffer& answer);
    // Once the client is admitted.
    const std::optional<Link>& link() const { return link_; }

  private:
    static constexpr size_t prelude = Opening::size + Link::header_size;

    Verdict read_prelude();
    Verdict read_hello(Link& link, ByteBuffer& answer);

    const channel::SharedKey* key_;
    std::string_view chain_;
    Opening opening_;
    std::optional<Link> link_;
    std::array<uint8_t, prelude + max_hello + 32> input_{};
    size_t size_ = 0;
    size_t wanted_ = prelude;
};

}  // namespace pawl::ftc::control
