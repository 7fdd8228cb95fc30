#include "lib/net/checksum.hh"

#include <cstring>
#include <endian.h>

namespace pawl {
namespace {

uint16_t fold(uint64_t sum) {
    while (sum >> 16 != 0) sum = (sum & 0xffff) + (sum >> 16);
    return static_cast<uint16_t>(sum);
}

}  // namespace

Checksum& Checksum::add(std::span<const uint8_t> bytes) {
    // The sum commutes with byte swapping, so add native words and swap once.
    uint64_t sum = 0;
    size_t at = 0;
    for (; at + 8 <= bytes.size(); at += 8) {
        uint64_t word = 0;
        std::memcpy(&word, &bytes[at], 8);
        sum += (word & 0xffffffff) + (word >> 32);
    }
    if (at < bytes.size()) {
        uint64_t word = 0;
        std::memcpy(&word, &bytes[at], bytes.size() - at);
        sum += (word & 0xffffffff) + (word >> 32);
    }
    sum_ += be16toh(fold(sum));
    return *this;
}

uint16_t Checksum::partial() const {
    return fold(sum_);
}

}  // namespace pawl
