#include "lib/channel/cipher.hh"

#include <algorithm>
#include <sodium.h>
#include <string>

#include "lib/base/archive.hh"
#include "lib/base/hash.hh"

namespace pawl::channel {
namespace {

std::array<uint8_t, crypto_aead_chacha20poly1305_ietf_NPUBBYTES> nonce(const Envelope& envelope) {
    std::array<uint8_t, crypto_aead_chacha20poly1305_ietf_NPUBBYTES> bytes{};
    store<uint64_t>(bytes, 4, envelope.counter);
    return bytes;
}

}  // namespace

std::optional<SharedKey> parse_key(std::string_view text) {
    std::string digits(text);
    std::erase_if(digits, [](char one) { return one == ' ' || (one >= '\t' && one <= '\r'); });
    SharedKey key{};
    size_t size = 0;
    const int status = sodium_hex2bin(key.data(), key.size(), digits.data(), digits.size(), nullptr,
                                      &size, nullptr);
    if (status != 0 || size != key.size()) return std::nullopt;
    return key;
}

uint64_t derive_seed(const SharedKey& key, std::string_view purpose) {
    std::array<uint8_t, crypto_generichash_BYTES_MIN> derived{};
    const Bytes label = as_bytes(purpose);
    crypto_generichash(derived.data(), derived.size(), label.data(), label.size(), key.data(),
                       key.size());
    return load<uint64_t>(derived, 0);
}

std::optional<Envelope> Envelope::parse(Bytes datagram) {
    if (datagram.size() < overhead) return std::nullopt;
    const Envelope envelope{datagram[0],
                            Kind{datagram[1]},
                            load<uint16_t>(datagram, 2),
                            load<uint32_t>(datagram, 4),
                            load<uint64_t>(datagram, 8),
                            load<uint64_t>(datagram, 16),
                            load<uint64_t>(datagram, 24)};
    if (envelope.sealed > datagram.size() - overhead) return std::nullopt;
    return envelope;
}

void Envelope::write(MutableBytes datagram) const {
    datagram[0] = version;
    datagram[1] = static_cast<uint8_t>(kind);
    store<uint16_t>(datagram, 2, sealed);
    store<uint32_t>(datagram, 4, stream);
    store<uint64_t>(datagram, 8, sender);
    store<uint64_t>(datagram, 16, counter);
    store<uint64_t>(datagram, 24, sequence);
}

Cipher::Cipher(const Identity& identity, const Purpose& purpose) {
    Writer label;
    label(purpose.sender, purpose.receiver, identity.group, purpose.kind, purpose.lane,
          purpose.stream);
    std::array<uint8_t, 56> derived{};
    crypto_generichash(derived.data(), derived.size(), label.bytes().data(), label.bytes().size(),
                       identity.key.data(), identity.key.size());
    std::copy_n(derived.begin(), 32, seal_key_.begin());
    std::copy_n(&derived[32], 16, tag_key_.begin());
    checksum_seed_ = load<uint64_t>(derived, 48);
}

// The envelope, and a keyed checksum of the part that stays in the clear.
Cipher::Summary Cipher::summarize(const Envelope& envelope, MutableBytes datagram) const {
    Summary summary{};
    std::copy_n(datagram.begin(), Envelope::size, summary.begin());
    store<uint64_t>(summary, Envelope::size,
                    fast_hash(Envelope::body(datagram).subspan(envelope.sealed), checksum_seed_));
    return summary;
}

void Cipher::seal(const Envelope& envelope, MutableBytes datagram) const {
    envelope.write(datagram);
    const Summary summary = summarize(envelope, datagram);
    uint8_t* body = &datagram[Envelope::size];
    uint8_t* tag = datagram.last(Envelope::tag_size).data();
    if (envelope.sealed == 0) {
        // Most datagrams under load. SipHash costs a fraction of setting up the cipher.
        crypto_shorthash_siphashx24(tag, summary.data(), summary.size(), tag_key_.data());
        return;
    }
    crypto_aead_chacha20poly1305_ietf_encrypt_detached(body, tag, nullptr, body, envelope.sealed,
                                                       summary.data(), summary.size(), nullptr,
                                                       nonce(envelope).data(), seal_key_.data());
}

bool Cipher::open(const Envelope& envelope, MutableBytes datagram) const {
    const Summary summary = summarize(envelope, datagram);
    uint8_t* body = &datagram[Envelope::size];
    const uint8_t* tag = datagram.last(Envelope::tag_size).data();
    if (envelope.sealed == 0) {
        std::array<uint8_t, Envelope::tag_size> expected{};
        crypto_shorthash_siphashx24(expected.data(), summary.data(), summary.size(),
                                    tag_key_.data());
        return crypto_verify_16(expected.data(), tag) == 0;
    }
    return crypto_aead_chacha20poly1305_ietf_decrypt_detached(
               body, nullptr, body, envelope.sealed, tag, summary.data(), summary.size(),
               nonce(envelope).data(), seal_key_.data()) == 0;
}

Slice Cipher::message(Envelope envelope, Bytes body) const {
    Slice datagram = Slice::allocate(Envelope::overhead + body.size());
    std::ranges::copy(body, Envelope::body(datagram.writable()).begin());
    envelope.sealed = static_cast<uint16_t>(body.size());
    seal(envelope, datagram.writable());
    return datagram;
}

}  // namespace pawl::channel
