#include <click/config.h>
#include <click/confparse.hh>
#include <click/error.hh>

#include <algorithm>

#include "driver/api/scan.hh"

using namespace pawl::driver;

namespace {

// Reads from `at` up to the first unquoted character of `stops`. Space at either end goes, and a
// comment becomes one space together with the space around it.
std::string read_until(std::string_view text, size_t& at, std::string_view stops) {
    std::string result;
    while (at < text.size() && stops.find(text[at]) == std::string_view::npos) {
        const size_t gap = at;
        bool commented = false;
        at = skip_space(text, at);
        while (skip_comment(text, at) != at) {
            at = skip_space(text, skip_comment(text, at));
            commented = true;
        }
        if (at == text.size() || stops.find(text[at]) != std::string_view::npos) break;
        if (!result.empty()) result += commented ? " " : text.substr(gap, at - gap);
        const size_t end = std::max(at + 1, skip_quoted(text, at));
        result += text.substr(at, end - at);
        at = end;
    }
    return result;
}

size_t end_of_word(std::string_view text, size_t at) {
    while (at < text.size() && !is_space(text[at])) at = std::max(at + 1, skip_quoted(text, at));
    return at;
}

// The value of a digit in bases up to 16; 16 for anything else.
unsigned digit_value(char c) {
    const auto lower = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return std::min<size_t>(std::string_view("0123456789abcdef").find(lower), 16);
}

void decode_hex(std::string_view block, std::string& out) {
    unsigned byte = 0;
    bool half = false;
    for (size_t at = 0; at < block.size(); at = std::max(at + 1, skip_comment(block, at))) {
        if (digit_value(block[at]) == 16) continue;
        byte = byte * 16 + digit_value(block[at]);
        if (half) out += static_cast<char>(byte);
        half = !half;
    }
}

size_t decode_number(std::string_view text, size_t at, unsigned base, std::string& out) {
    unsigned value = 0;
    for (; at < text.size() && digit_value(text[at]) < base; ++at) {
        value = value * base + digit_value(text[at]);
    }
    out += static_cast<char>(value);
    return at;
}

// Decodes the escape whose backslash is at `at`, and returns the position after it.
size_t decode_escape(std::string_view text, size_t at, std::string& out) {
    const char kind = text[at + 1];
    if (kind == '<') {
        const size_t end = skip_quoted(text, at);
        decode_hex(text.substr(at, end - at), out);
        return end;
    }
    if (kind == 'x') return decode_number(text, at + 2, 16, out);
    if (digit_value(kind) < 8) return decode_number(text.substr(0, at + 4), at + 1, 8, out);
    if (const size_t i = std::string_view("abfnrtv").find(kind); i != std::string_view::npos) {
        out += "\a\b\f\n\r\t\v"[i];
    } else if (kind != '\n') {
        out += kind;
    }
    return at + 2;
}

}  // namespace

String cp_uncomment(const String& text) {
    size_t at = 0;
    return read_until(text.str(), at, "");
}

void cp_argvec(const String& text, Vector<String>& arguments) {
    const std::string& all = text.str();
    for (size_t at = 0; at < all.size(); ++at) {
        std::string argument = read_until(all, at, ",");
        if (!argument.empty() || at < all.size()) arguments.emplace_back(std::move(argument));
    }
}

String cp_unargvec(const Vector<String>& arguments) {
    String text;
    for (int i = 0; i < arguments.size(); ++i) text += (i ? ", " : "") + arguments[i];
    return text;
}

void cp_spacevec(const String& text, Vector<String>& words) {
    const std::string plain = cp_uncomment(text).str();
    for (size_t at = 0; at < plain.size();) {
        const size_t end = end_of_word(plain, at);
        words.emplace_back(plain.substr(at, end - at));
        at = skip_space(plain, end);
    }
}

String cp_shift_spacevec(String& text) {
    const std::string plain = cp_uncomment(text).str();
    const size_t end = end_of_word(plain, 0);
    text = plain.substr(skip_space(plain, end));
    return plain.substr(0, end);
}

String cp_unquote(const String& text) {
    const std::string plain = cp_uncomment(text).str();
    std::string result;
    char quote = 0;
    for (size_t at = 0; at < plain.size();) {
        const char c = plain[at];
        if (c == '\\' && at + 1 < plain.size() && (quote ? quote == '"' : plain[at + 1] == '<')) {
            at = decode_escape(plain, at, result);
            continue;
        }
        if (quote ? c == quote : c == '"' || c == '\'') {
            quote = quote ? '\0' : c;
        } else {
            result += c;
        }
        ++at;
    }
    return result;
}

String cp_quote(const String& text) {
    String result = "\"";
    for (const char c : text) {
        if (const size_t i = std::string_view("\\\"$\n\r\t").find(c); i != std::string_view::npos) {
            result += String('\\') + "\\\"$nrt"[i];
        } else if (std::isprint(static_cast<unsigned char>(c))) {
            result += c;
        } else {
            result += ErrorHandler::xformat("\\%03o", static_cast<unsigned char>(c));
        }
    }
    return result + '"';
}

bool cp_keyword(const String& text, String* keyword, String* rest) {
    const std::string& all = text.str();
    const size_t end = end_of_word(all, 0);
    const bool well_formed = std::all_of(all.data(), all.data() + end, [](char c) {
        return is_word_char(c) || c == '.' || c == ':' || c == '?' || c == '!';
    });
    if (end == 0 || !well_formed || (!rest && end < all.size())) return false;
    String remainder = all.substr(skip_space(all, end));  // `text` may be one of the results.
    *keyword = all.substr(0, end);
    if (rest) *rest = std::move(remainder);
    return true;
}
