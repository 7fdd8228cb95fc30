#include <click/config.h>
#include <click/args.hh>
#include <click/nameinfo.hh>
#include <click/router.hh>

#include <pwd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "driver/api/scan.hh"

using namespace pawl::driver;

namespace {

// Reads all of `text` as one number.
template <typename T, typename... Base>
bool read_number(std::string_view text, T& value, Base... base) {
    const char* end = text.data() + text.size();
    const auto [stop, problem] = std::from_chars(text.data(), end, value, base...);
    return stop == end && problem == std::errc();
}

bool out_of_range(const String& text, const ArgContext& context) {
    context.error("%<%s%> is out of range", text.c_str());
    return false;
}

// Long double keeps nanoseconds of a date, where it is wider than double.
bool read_seconds(const String& text, long double& seconds) {
    static constexpr std::pair<std::string_view, long double> units[] = {
        {"", 1},       {"s", 1},        {"sec", 1},    {"ms", 1e-3L},   {"msec", 1e-3L},
        {"us", 1e-6L}, {"usec", 1e-6L}, {"ns", 1e-9L}, {"nsec", 1e-9L}, {"m", 60},
        {"min", 60},   {"h", 3600},     {"hr", 3600},  {"d", 86400},    {"day", 86400}};
    const std::string& all = text.str();
    const size_t end = std::min(all.find_first_not_of("0123456789.eE+-"), all.size());
    const size_t start = all.starts_with('+') ? 1 : 0;
    if (!read_number(all.substr(start, end - start), seconds)) return false;
    for (const auto& [name, factor] : units) {
        if (name != all.substr(skip_space(all, end))) continue;
        seconds *= factor;
        return true;
    }
    return false;
}

// Splits `text` into small numbers. Returns how many, or 0 if it is malformed or has too many.
int read_octets(std::string_view text, char separator, int base, unsigned char* out, int limit) {
    for (int count = 0; count < limit;) {
        const size_t end = text.find(separator);
        const std::string_view digits = text.substr(0, end);
        if ((base == 16 && digits.size() > 2) || !read_number(digits, out[count++], base)) return 0;
        if (end == std::string_view::npos) return count;
        text.remove_prefix(end + 1);
    }
    return 0;
}

// Looks up NAME, or NAME:suffix with one of the suffixes that select this type.
bool look_up(NameInfo::DBType type, String name, std::initializer_list<const char*> suffixes,
             const ArgContext& context, void* value, size_t size) {
    if (const int colon = name.find_right(':'); colon >= 0) {
        const String suffix = name.substring(colon + 1);
        if (std::ranges::none_of(suffixes, [&](const char* s) { return suffix == s; }))
            return false;
        name = name.substring(0, colon);
    }
    return NameInfo::query(type, context.context(), name, value, size);
}

bool read_mask(const String& text, IPAddress& mask, const ArgContext& context) {
    unsigned bits = 0;
    if (!read_number(text.str(), bits)) return IPAddressArg::parse(text, mask, context);
    if (bits > 32) return false;
    mask = IPAddress::make_prefix(static_cast<int>(bits));
    return true;
}

}  // namespace

bool StringArg::parse(const String& text, String& result, const ArgContext&) {
    String rest = text;
    const String word = cp_shift_spacevec(rest);
    if (!word || rest) return false;
    result = cp_unquote(word);
    return true;
}

bool WordArg::parse(const String& text, String& result, const ArgContext&) {
    String word;
    if (!StringArg::parse(text, word) || !word) return false;
    const auto plain = [](unsigned char c) { return std::isgraph(c) && !std::strchr("\"',", c); };
    if (!std::ranges::all_of(word, plain)) return false;
    result = word;
    return true;
}

bool FilenameArg::parse(const String& text, String& result, const ArgContext&) {
    String path;
    if (!StringArg::parse(text, path) || !path) return false;
    if (path[0] == '~') {
        const int slash = (path + '/').find_left('/');
        const char* home = nullptr;
        if (slash == 1) {
            home = std::getenv("HOME");
        } else if (const passwd* user = getpwnam(path.substring(1, slash - 1).c_str())) {
            home = user->pw_dir;
        }
        if (home) path = home + path.substring(slash);
    }
    result = path;
    return true;
}

bool BoolArg::parse(const String& text, bool& result, const ArgContext&) {
    const auto is = [&](const char* word) { return text == word; };
    const bool yes = std::ranges::any_of(std::array{"true", "yes", "1", "t", "y"}, is);
    if (!yes && std::ranges::none_of(std::array{"false", "no", "0", "f", "n"}, is)) return false;
    result = yes;
    return true;
}

bool IntArg::parse_wide(const String& text, Wide low, Wide high, Wide& result,
                        const ArgContext& context) const {
    std::string digits = text.lower().str();
    const bool negative = digits.starts_with('-');
    if (negative || digits.starts_with('+')) digits.erase(0, 1);
    // Underscores may group digits.
    if (digits.starts_with('_') || digits.ends_with('_')) return false;
    std::erase(digits, '_');

    int base = base_;
    if ((base == 0 || base == 16) && digits.starts_with("0x")) {
        base = 16;
        digits.erase(0, 2);
    } else if ((base == 0 || base == 2) && digits.starts_with("0b")) {
        base = 2;
        digits.erase(0, 2);
    } else if (base == 0) {
        base = digits.starts_with('0') ? 8 : 10;
    }
    uint64_t magnitude = 0;
    if (!read_number(digits, magnitude, base)) return false;
    result = negative ? -Wide(magnitude) : Wide(magnitude);
    if (result >= low && result <= high) return true;
    context.error("%<%s%> is out of range (%lld to %llu)", text.c_str(),
                  static_cast<long long>(low), static_cast<unsigned long long>(high));
    return false;
}

bool DoubleArg::parse(const String& text, double& result, const ArgContext&) {
    double value = 0;
    if (!read_number(text.substring(text.starts_with("+") ? 1 : 0).str(), value)) return false;
    result = value;
    return true;
}

bool TimestampArg::parse(const String& text, Timestamp& result, const ArgContext& context) const {
    constexpr long double max_seconds = UINT32_MAX;  // Leaves room to add two of them.
    long double seconds = 0;
    if (!read_seconds(text, seconds)) return false;
    if (seconds > max_seconds || seconds < (is_signed_ ? -max_seconds : 0)) {
        return out_of_range(text, context);
    }
    result = Timestamp::make_nsec(std::llround(seconds * Timestamp::nsec_per_sec));
    return true;
}

bool SecondsArg::parse(const String& text, uint32_t& result, const ArgContext& context) const {
    long double seconds = 0;
    if (!read_seconds(text, seconds)) return false;
    const long double count = std::round(seconds * std::pow(10.0L, digits_));
    if (count < 0 || count > UINT32_MAX) return out_of_range(text, context);
    result = static_cast<uint32_t>(count);
    return true;
}

bool SecondsArg::parse(const String& text, double& result, const ArgContext&) const {
    long double seconds = 0;
    if (!read_seconds(text, seconds)) return false;
    result = static_cast<double>(seconds);
    return true;
}

bool IPAddressArg::parse(const String& text, IPAddress& result, const ArgContext& context) {
    unsigned char bytes[4];
    if (read_octets(text.str(), '.', 10, bytes, 4) != 4 &&
        !look_up(NameInfo::T_IP_ADDR, text, {"ip", "ip4"}, context, bytes, 4)) {
        return false;
    }
    result = IPAddress(bytes);
    return true;
}

bool IPAddressArg::parse(const String& text, struct in_addr& result, const ArgContext& context) {
    IPAddress address;
    if (!parse(text, address, context)) return false;
    result = address.in_addr();
    return true;
}

bool IPPrefixArg::parse(const String& text, IPAddress& address, IPAddress& mask,
                        const ArgContext& context) const {
    IPAddress parts[2] = {IPAddress(), IPAddress::make_broadcast()};
    if (const int slash = text.find_right('/'); slash >= 0) {
        const String head = text.substring(0, slash);
        if (!read_mask(text.substring(slash + 1), parts[1], context)) return false;
        // "10/8" may leave out the bytes that the mask hides.
        const int given = read_octets(head.str(), '.', 10, parts[0].data(), 4);
        if (given ? !IPAddress::make_prefix(8 * given).mask_as_specific(parts[1])
                  : !IPAddressArg::parse(head, parts[0], context)) {
            return false;
        }
    } else if (!(allow_bare_ && IPAddressArg::parse(text, parts[0], context)) &&
               !look_up(NameInfo::T_IP_PREFIX, text, {"ipnet", "ip4net"}, context, parts, 8)) {
        return false;
    }
    address = parts[0];
    mask = parts[1];
    return true;
}

bool EtherAddressArg::parse(const String& text, EtherAddress& result, const ArgContext& context) {
    unsigned char bytes[6];
    if (read_octets(text.str(), ':', 16, bytes, 6) != 6 &&
        read_octets(text.str(), '-', 16, bytes, 6) != 6 &&
        !look_up(NameInfo::T_ETHERNET_ADDR, text, {"eth", "ethernet"}, context, bytes, 6)) {
        return false;
    }
    result = EtherAddress(bytes);
    return true;
}

bool ElementArg::parse(const String& text, Element*& result, const ArgContext& context) {
    const Element* asker = context.context();
    Element* found = asker ? asker->router()->find(cp_unquote(text), asker) : nullptr;
    if (!found) {
        context.error("no element named %<%s%>", text.c_str());
        return false;
    }
    result = found;
    return true;
}

void* ElementCastArg::find(const String& text, const ArgContext& context) const {
    Element* element = nullptr;
    if (!ElementArg::parse(text, element, context)) return nullptr;
    void* found = element->cast(type_);
    if (!found) context.error("%<%p{element}%> is not a %s", element, type_);
    return found;
}
