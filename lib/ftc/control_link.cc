#include "lib/ftc/control_link.hh"

#include <fmt/core.h>
#include <sodium.h>

namespace pawl::ftc::control {
namespace {

constexpr std::string_view magic = "PAWL-FTC";

using Mac = std::array<uint8_t, crypto_auth_hmacsha256_BYTES>;

Mac hmac(Bytes key, Bytes first, Bytes second) {
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, key.data(), key.size());
    crypto_auth_hmacsha256_update(&state, first.data(), first.size());
    crypto_auth_hmacsha256_update(&state, second.data(), second.size());
    Mac mac{};
    crypto_auth_hmacsha256_final(&state, mac.data());
    return mac;
}

// A frame's place in the connection. It is never sent, so a frame is valid nowhere else.
std::array<uint8_t, 12> place(Link::Role sender, uint64_t counter) {
    std::array<uint8_t, 12> bytes{};
    store<uint32_t>(bytes, 0, static_cast<uint32_t>(sender));
    store<uint64_t>(bytes, 4, counter);
    return bytes;
}

}  // namespace

std::optional<Opening> Opening::parse(Bytes bytes) {
    if (bytes.size() < size || !as_text(bytes).starts_with(magic)) return std::nullopt;
    Opening opening{bytes[8], Suite{bytes[9]}};
    std::copy_n(&bytes[10], opening.nonce.size(), opening.nonce.begin());
    return opening;
}

std::array<uint8_t, Opening::size> Opening::bytes() const {
    std::array<uint8_t, size> bytes{};
    std::ranges::copy(magic, bytes.begin());
    bytes[8] = version;
    bytes[9] = static_cast<uint8_t>(suite);
    std::ranges::copy(nonce, &bytes[10]);
    return bytes;
}

Link::Link(const channel::SharedKey& key, const Opening& node, const Opening& client, Role role)
    : key_(hmac(key, node.bytes(), client.bytes())), suite_(client.suite), role_(role) {}

std::optional<size_t> Link::frame_size(Bytes header, size_t max_body) const {
    const size_t body = load<uint32_t>(header, 0);
    return body <= max_body ? std::optional(header_size + body + tag_size()) : std::nullopt;
}

void Link::seal(Bytes body, ByteBuffer& out) {
    const MutableBytes frame = out.grow(header_size + body.size() + tag_size());
    store<uint32_t>(frame, 0, static_cast<uint32_t>(body.size()));
    uint8_t* tag = frame.last(tag_size()).data();
    const auto nonce = place(role_, sent_++);
    if (suite_ == Suite::hmac) {
        copy_bytes(body, &frame[header_size]);
        std::ranges::copy(hmac(key_, nonce, body), tag);
        return;
    }
    crypto_aead_chacha20poly1305_ietf_encrypt_detached(&frame[header_size], tag, nullptr,
                                                       body.data(), body.size(), nullptr, 0,
                                                       nullptr, nonce.data(), key_.data());
}

std::optional<Bytes> Link::open(MutableBytes frame) {
    if (frame.size() < header_size || frame_size(frame, frame.size()) != frame.size()) {
        return std::nullopt;
    }
    const MutableBytes body = frame.subspan(header_size, load<uint32_t>(frame, 0));
    const uint8_t* tag = frame.last(tag_size()).data();
    const auto nonce = place(role_ == Role::node ? Role::client : Role::node, received_);
    const int status = suite_ == Suite::hmac ? crypto_verify_32(hmac(key_, nonce, body).data(), tag)
                                             : crypto_aead_chacha20poly1305_ietf_decrypt_detached(
                                                   body.data(), nullptr, body.data(), body.size(),
                                                   tag, nullptr, 0, nonce.data(), key_.data());
    if (status != 0) return std::nullopt;
    ++received_;
    return body;
}

Gate::Gate(const channel::SharedKey& key, std::string_view chain, const Nonce& nonce)
    : key_(&key), chain_(chain), opening_{.nonce = nonce} {}

Gate::Verdict Gate::advance(size_t count, ByteBuffer& answer) {
    size_ += count;
    if (size_ < wanted_) return Verdict::undecided;
    return link_ ? read_hello(*link_, answer) : read_prelude();
}

Gate::Verdict Gate::read_prelude() {
    const std::optional<Opening> client = Opening::parse(input_);
    if (!client || client->version != Opening::current_version ||
        (client->suite != Suite::hmac && client->suite != Suite::encrypted)) {
        return Verdict::malformed;
    }
    const Link& link = link_.emplace(*key_, opening_, *client, Link::Role::node);
    const std::optional<size_t> size =
        link.frame_size(Bytes(input_).subspan(Opening::size), max_hello);
    if (!size) return Verdict::malformed;
    wanted_ = Opening::size + *size;
    return Verdict::undecided;
}

Gate::Verdict Gate::read_hello(Link& link, ByteBuffer& answer) {
    const std::optional<Bytes> body =
        link.open(MutableBytes(input_).subspan(Opening::size, size_ - Opening::size));
    if (!body) {
        answer.append(Link::denial);
        return Verdict::wrong_key;
    }
    if (as_text(*body) != hello(chain_)) {
        link.seal(as_bytes(fmt::format("refused chain it belongs to the chain \"{}\"", chain_)),
                  answer);
        return Verdict::wrong_chain;
    }
    link.seal(as_bytes("ok {}"), answer);
    return Verdict::admitted;
}

}  // namespace pawl::ftc::control
