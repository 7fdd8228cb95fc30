#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <endian.h>
#include <optional>
#include <span>

#include "lib/filter/expression.hh"

namespace pawl::filter {

// A packet, seen from the start of each header to its end. A missing header is an empty span.
struct Layers {
    std::span<const uint8_t> link = {};
    std::span<const uint8_t> network = {};
    std::span<const uint8_t> transport = {};

    // The masked big-endian word, or nothing if the packet ends before the last masked byte.
    std::optional<uint32_t> read(Layer layer, uint32_t offset, uint32_t mask) const {
        static constexpr std::array members{&Layers::link, &Layers::network, &Layers::transport};
        const std::span<const uint8_t> bytes = this->*members[static_cast<size_t>(layer)];
        uint32_t word = 0;
        if (size_t{offset} + 4 <= bytes.size()) [[likely]] {
            std::memcpy(&word, &bytes[offset], 4);
        } else {
            const size_t needed = 4 - std::countr_zero(mask) / 8;
            if (offset + needed > bytes.size()) return std::nullopt;
            std::memcpy(&word, &bytes[offset], needed);
        }
        return be32toh(word) & mask;
    }
};

}  // namespace pawl::filter
