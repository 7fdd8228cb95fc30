#pragma once

#include <click/config.h>

#include <algorithm>
#include <click/args.hh>
#include <click/confparse.hh>
#include <click/timestamp.hh>
#include <string_view>
#include <vector>

#include "lib/base/time.hh"
#include "lib/http/syntax.hh"
#include "lib/net/address.hh"

// Parsers for the library's types, for use in an Args chain: read("PEER", AddressArg(), peer).
// Click hands a parser memory that it has not initialized, so one that succeeds must set all of it.

CLICK_DECLS

inline std::string_view view_of(const String& text) {
    return {text.data(), static_cast<size_t>(text.length())};
}

inline String click_string(std::string_view text) {
    return {text.data(), static_cast<int>(text.size())};
}

struct AddressArg {
    static bool parse(const String& text, pawl::IpAddress& result, const ArgContext& args) {
        return parse_as(text, result, args, "an address, such as 10.0.0.1");
    }
    static bool parse(const String& text, pawl::Prefix& result, const ArgContext& args) {
        return parse_as(text, result, args, "an address and prefix length, such as 10.0.0.1/24");
    }
    static bool parse(const String& text, pawl::Endpoint& result, const ArgContext& args) {
        return parse_as(text, result, args,
                        "an address and port, such as 10.0.0.1:80 or [fd00::1]:80");
    }

  private:
    template <class T>
    static bool parse_as(const String& text, T& result, const ArgContext& args, const char* form) {
        const auto parsed = T::parse(view_of(cp_unquote(text)));
        if (parsed) {
            result = *parsed;
        } else {
            args.error("expected %s", form);
        }
        return parsed.has_value();
    }
};

// Addresses, prefixes or endpoints, separated by spaces or commas.
struct AddressListArg {
    template <class T>
    static bool parse(const String& text, std::vector<T>& result, const ArgContext& args) {
        std::string spaced(view_of(cp_unquote(text)));
        std::ranges::replace(spaced, ',', ' ');
        Vector<String> words;
        cp_spacevec(click_string(spaced), words);
        result.clear();
        for (const String& word : words) {
            if (!AddressArg::parse(word, result.emplace_back(), args)) return false;
        }
        return true;
    }
};

// One of a few words, which are in the order of the enumeration.
struct ChoiceArg {
    const char* choices;  // Separated by commas.

    template <class Enum>
    bool parse(const String& text, Enum& result, const ArgContext& args) const {
        const String word = cp_unquote(text);
        std::string_view rest = choices;
        for (int index = 0; !rest.empty(); ++index) {
            if (pawl::http::trim(pawl::http::take_until(rest, ',')) != view_of(word)) continue;
            result = static_cast<Enum>(index);
            return true;
        }
        args.error("expected one of %s", choices);
        return false;
    }
};

struct DurationArg {
    static bool parse(const String& text, pawl::Duration& result, const ArgContext& args) {
        Timestamp time;
        if (!DefaultArg<Timestamp>().parse(text, time, args)) return false;
        result = pawl::Duration(time.usecval());
        return true;
    }
};

struct TimeoutArg {
    // Far below the longest time that a snapshot may hold.
    static constexpr std::chrono::days longest{365};

    static bool parse(const String& text, pawl::Duration& result, const ArgContext& args) {
        if (!DurationArg::parse(text, result, args)) return false;
        if (result >= pawl::Duration() && result <= longest) return true;
        args.error("must be from 0 to 365 days");
        return false;
    }
    // Rounded up to the whole seconds in which middleboxes keep their deadlines.
    static bool parse(const String& text, uint32_t& seconds, const ArgContext& args) {
        pawl::Duration time{};
        if (!DurationArg::parse(text, time, args) || time < std::chrono::seconds(1) ||
            time > longest) {
            args.error("expected a time from a second to a year");
            return false;
        }
        seconds = std::chrono::ceil<std::chrono::seconds>(time).count();
        return true;
    }
};

CLICK_ENDDECLS
