// Strings, times and addresses.
#include <click/config.h>
#include <click/error.hh>
#include <click/etheraddress.hh>
#include <click/ipaddress.hh>
#include <click/string.hh>
#include <click/timestamp.hh>

#include <algorithm>
#include <bit>

#include "driver/api/scan.hh"

namespace {

String map_bytes(std::string text, int (*convert)(int)) {
    for (char& c : text) c = static_cast<char>(convert(static_cast<unsigned char>(c)));
    return text;
}

String join_octets(const unsigned char* octets, char separator) {
    String text = ErrorHandler::xformat("%02X", octets[0]);
    for (int i = 1; i < 6; ++i) text += ErrorHandler::xformat("%c%02X", separator, octets[i]);
    return text;
}

}  // namespace

String::String(double value) : String(ErrorHandler::xformat("%.12g", value)) {}

String String::substring(int position, int size) const {
    const int64_t whole = length();
    const int64_t first = position < 0 ? whole + position : position;
    const int64_t last = size < 0 ? whole + size : first + size;
    return {data() + std::clamp<int64_t>(first, 0, whole),
            data() + std::clamp<int64_t>(last, 0, whole)};
}

String String::trim_space() const {
    const char* last = end();
    while (last != begin() && pawl::driver::is_space(last[-1])) --last;
    return {begin(), last};
}

String String::lower() const {
    return map_bytes(text_, tolower);
}

String String::upper() const {
    return map_bytes(text_, toupper);
}

String Timestamp::unparse() const {
    if (nsec_ < 0) return "-" + make_nsec(-nsec_).unparse();
    const bool fine = nsec() % nsec_per_usec != 0;
    return String(sec()) + ErrorHandler::xformat(fine ? ".%09u" : ".%06u", fine ? nsec() : usec());
}

int IPAddress::mask_to_prefix_len() const {
    const int bits = std::countl_one(ntohl(address_));
    return make_prefix(bits) == *this ? bits : -1;
}

String IPAddress::unparse() const {
    char text[INET_ADDRSTRLEN];
    return inet_ntop(AF_INET, &address_, text, sizeof text);
}

String IPAddress::unparse_mask() const {
    const int bits = mask_to_prefix_len();
    return bits < 0 ? unparse() : String(bits);
}

String IPAddress::unparse_with_mask(IPAddress mask) const {
    return unparse() + "/" + mask.unparse_mask();
}

String EtherAddress::unparse_dash() const {
    return join_octets(bytes_, '-');
}

String EtherAddress::unparse_colon() const {
    return join_octets(bytes_, ':');
}
