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

// Calls `visit` with each piece of `size` bytes. The last may be shorter.
template <class Byte>
void for_each_piece(std::span<Byte> bytes, size_t size, auto visit) {
    for (size_t at = 0; at < bytes.size(); at += size) {
        visit(bytes.subspan(at, size < bytes.size() - at ? size : bytes.size() - at));
    }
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
