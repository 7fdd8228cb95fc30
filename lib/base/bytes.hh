#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>

namespace pawl {

using Bytes = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;

inline Bytes as_bytes(std::string_view text) {
    return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

// Network byte order. The caller has checked the bounds.
template <std::unsigned_integral T>
T load(Bytes bytes, size_t at) {
    T value = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < sizeof(T); ++i) value = static_cast<T>(value << 8 | bytes[at + i]);
    return value;
}

template <std::unsigned_integral T>
void store(MutableBytes bytes, size_t at, std::type_identity_t<T> value) {
#pragma GCC unroll 8
    for (size_t i = 0; i < sizeof(T); ++i) {
        bytes[at + i] = static_cast<uint8_t>(value >> 8 * (sizeof(T) - 1 - i));
    }
}

}  // namespace pawl
