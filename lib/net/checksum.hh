#pragma once

#include <cstdint>
#include <span>

namespace pawl {

// The Internet checksum (RFC 1071). Values are in host order.
class Checksum {
  public:
    // Only the last piece added may have an odd length.
    Checksum& add(std::span<const uint8_t> bytes);
    Checksum& add(uint32_t value) {
        sum_ += value;
        return *this;
    }

    // The folded sum, as a device expects it in a partly checksummed frame.
    uint16_t partial() const;
    // The value for the header. Over bytes that include a correct checksum, it is zero.
    uint16_t finish() const { return static_cast<uint16_t>(~partial()); }

  private:
    uint64_t sum_ = 0;
};

}  // namespace pawl
