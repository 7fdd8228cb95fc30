#include "lib/http/syntax.hh"

#include "lib/base/digits.hh"

namespace pawl::http {
namespace {

constexpr auto token_letters = [] {
    std::array<bool, 256> table{};
    for (int letter = 0; letter < 128; ++letter) {
        table[letter] = is_alphanumeric(static_cast<char>(letter));
    }
    for (const uint8_t sign : std::string_view("!#$%&'*+-.^_`|~")) table[sign] = true;
    return table;
}();

constexpr std::pair<std::string_view, Field::Kind> known_fields[] = {
    {"host", Field::Kind::host},
    {"content-length", Field::Kind::content_length},
    {"transfer-encoding", Field::Kind::transfer_encoding},
    {"connection", Field::Kind::connection},
    {"upgrade", Field::Kind::upgrade},
    {"keep-alive", Field::Kind::hop_by_hop},
    {"proxy-connection", Field::Kind::hop_by_hop},
    {"te", Field::Kind::hop_by_hop},
};

bool is_blank(char letter) {
    return letter == ' ' || letter == '\t';
}

}  // namespace

bool is_token(std::string_view text) {
    return !text.empty() &&
           std::ranges::all_of(text, [](uint8_t letter) { return token_letters[letter]; });
}

bool is_text(std::string_view text) {
    return std::ranges::none_of(text, [](char letter) { return is_control(letter); });
}

bool is_word(std::string_view text) {
    return !text.empty() && std::ranges::none_of(text, [](char letter) {
        return is_control(letter) || is_blank(letter);
    });
}

std::string_view trim(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view first = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(text.size(), first.size() + 1));
    return first;
}

std::optional<uint64_t> parse_number(std::string_view digits, int base) {
    const auto number = parse_digits<uint64_t>(digits, base);
    return number <= uint64_t{INT64_MAX} ? number : std::nullopt;
}

std::string percent_decoded(std::string_view text) {
    std::string plain;
    plain.reserve(text.size());
    for (size_t at = 0; at < text.size(); ++at) {
        const bool is_escape = text[at] == '%' && at + 2 < text.size();
        const auto byte = is_escape ? parse_number(text.substr(at + 1, 2), 16) : std::nullopt;
        plain += byte ? static_cast<char>(*byte) : text[at];
        if (byte) at += 2;
    }
    return plain;
}

std::optional<Field> Field::parse(std::string_view line) {
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) return std::nullopt;
    Field field{line.substr(0, colon), trim(line.substr(colon + 1))};
    if (!is_token(field.name) || !is_text(field.value)) return std::nullopt;
    for (const auto& [known, its_kind] : known_fields) {
        if (equal_ignoring_case(field.name, known)) field.kind = its_kind;
    }
    return field;
}

}  // namespace pawl::http
