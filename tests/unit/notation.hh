#pragma once

#include <sodium/utils.h>

#include <string>

#include "lib/net/address.hh"

// How tests write addresses and bytes as text.

namespace pawl {

inline IpAddress ip(std::string_view text) {
    return IpAddress::parse(text).value();
}

inline std::string hex(Bytes bytes) {
    std::string text(2 * bytes.size() + 1, '\0');
    return sodium_bin2hex(text.data(), text.size(), bytes.data(), bytes.size());
}

}  // namespace pawl
