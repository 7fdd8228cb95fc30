#pragma once

#include <click/args.hh>

#include "driver/stock/support/headers.hh"

namespace pawl::stock {

// How Print and IPPrint show bytes.
enum class Contents : uint8_t { none, hex, ascii };

// NONE, HEX, ASCII or a Boolean.
struct ContentsArg {
    static bool parse(const String& text, Contents& result, const ArgContext& context);
};

// A negative limit is no limit.
Bytes at_most(Bytes bytes, int limit);
// Groups of four bytes in hex, or of eight characters, with a space between groups.
std::string format_contents(Bytes bytes, Contents contents);

}  // namespace pawl::stock
