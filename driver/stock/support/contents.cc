#include "driver/stock/support/contents.hh"

namespace pawl::stock {

bool ContentsArg::parse(const String& text, Contents& result, const ArgContext& context) {
    const String word = cp_unquote(text).upper();
    if (bool wanted = false; BoolArg::parse(word.lower(), wanted)) {
        result = wanted ? Contents::hex : Contents::none;
    } else if (word == "NONE") {
        result = Contents::none;
    } else if (word == "HEX") {
        result = Contents::hex;
    } else if (word == "ASCII") {
        result = Contents::ascii;
    } else {
        context.error("expected NONE, HEX or ASCII");
        return false;
    }
    return true;
}

Bytes at_most(Bytes bytes, int limit) {
    return limit >= 0 && static_cast<size_t>(limit) < bytes.size() ? bytes.first(limit) : bytes;
}

std::string format_contents(Bytes bytes, Contents contents) {
    constexpr std::string_view digits = "0123456789abcdef";
    const size_t group = contents == Contents::hex ? 4 : 8;
    std::string text;
    for (size_t i = 0; i < bytes.size(); ++i) {
        if (i > 0 && i % group == 0) text += ' ';
        if (contents == Contents::hex) {
            text += {digits[bytes[i] >> 4], digits[bytes[i] & 0xf]};
        } else {
            text += bytes[i] >= ' ' && bytes[i] <= '~' ? static_cast<char>(bytes[i]) : '.';
        }
    }
    return text;
}

}  // namespace pawl::stock
