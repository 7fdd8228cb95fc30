#include "lib/trods/exchange.hh"

#include <fmt/core.h>

#include <chrono>

namespace pawl::trods {
namespace {

using http::equal_ignoring_case;

constexpr uint16_t status_ok = 200;
constexpr uint16_t status_partial = 206;

// RFC 9110 5.6.7, as in "Sun, 06 Nov 1994 08:49:37 GMT".
std::optional<int64_t> parse_date(std::string_view date) {
    using namespace std::chrono;
    constexpr std::string_view months = "JanFebMarAprMayJunJulAugSepOctNovDec";
    if (date.size() != 29) return std::nullopt;
    const size_t in_months = months.find(date.substr(8, 3));
    const auto number = [&](size_t at, size_t digits) {
        return static_cast<int>(http::parse_number(date.substr(at, digits), 10).value_or(0));
    };
    if (in_months % 3 != 0 || in_months >= months.size()) return std::nullopt;
    const sys_days midnight = year(number(12, 4)) / month(1 + in_months / 3) / day(number(5, 2));
    return (midnight + hours(number(17, 2)) + minutes(number(20, 2)) + seconds(number(23, 2)))
        .time_since_epoch()
        .count();
}

// RFC 9110 14.4. False unless it is one range, and of the body's length.
bool read_range(std::string_view range, Response& response) {
    if (!equal_ignoring_case(http::take_until(range, ' '), "bytes")) return false;
    const auto first = http::parse_number(http::take_until(range, '-'), 10);
    const auto last = http::parse_number(http::take_until(range, '/'), 10);
    const auto size = http::parse_number(range, 10);
    if (!first || !last || !size || *last >= *size || *first + response.length != *last + 1)
        return false;
    response.first = *first;
    response.version.size = *size;
    return true;
}

void add_validators(Version& version, const http::ResponseHead& head,
                    const ObjectTable::Object* listed) {
    const std::string_view tag = head.find("ETag").value_or("");
    const std::string_view modified = head.find("Last-Modified").value_or("");
    // A weak tag promises only the same meaning (RFC 9110 8.8.1).
    if (tag.starts_with("W/") || (tag.empty() && modified.empty())) return;
    version.label = fast_hash(as_bytes(tag), fast_hash(as_bytes(modified), 0));
    if (listed != nullptr && listed->size == version.size &&
        parse_date(modified) == listed->modified) {
        version.content = listed->content;
    }
}

}  // namespace

bool is_repeatable(const http::RequestHead& request) {
    return request.error == http::Status::ok &&
           (request.method == "GET" || request.method == "HEAD") && !request.is_chunked &&
           request.content_length.value_or(0) == 0 && !request.find("Upgrade") &&
           !request.find("Expect");
}

bool is_private(const http::RequestHead& request, std::span<const std::string> prefixes) {
    if (request.find("Authorization")) return true;
    if (prefixes.empty()) return false;
    // Only a path that is in the table can be in a timestamp, and none of those has dots to
    // resolve.
    const std::string path = http::percent_decoded(request.path);
    return std::ranges::any_of(prefixes,
                               [&](const std::string& prefix) { return path.starts_with(prefix); });
}

std::optional<Response> describe(const http::RequestHead& request, const http::ResponseHead& head,
                                 const ObjectTable& objects) {
    if (head.error != http::Status::ok || head.is_interim()) return std::nullopt;
    const http::Framing framing = head.framing(request.method == "HEAD");
    if (framing.kind != http::Framing::Kind::length || framing.length >= INT64_MAX / 2)
        return std::nullopt;
    Response response{.length = framing.length,
                      .version = {framing.length},
                      .closes = !head.persists() || !request.persists()};
    const bool is_object =
        head.status == status_ok || (head.status == status_partial &&
                                     read_range(head.find("Content-Range").value_or(""), response));
    if (is_object && !head.find("Content-Encoding")) {
        add_validators(response.version, head,
                       request.query.empty() ? objects.find(request.path) : nullptr);
    }
    return response;
}

bool can_resume(const Response& response) {
    return response.length == 0 || response.version.label || response.version.content;
}

bool pad(std::string& head, size_t unit) {
    constexpr std::string_view ending = "\r\n\r\n";
    // Blanks after a status line would become part of its reason.
    if (!head.ends_with(ending) || head.find('\n') > head.size() - ending.size()) return false;
    head.insert(head.size() - ending.size(), (unit - head.size() % unit) % unit, ' ');
    return true;
}

std::string request_for_rest(const http::RequestHead& request, uint64_t first, uint64_t end) {
    const bool is_absolute = !request.target_authority.empty();
    std::string text =
        fmt::format("GET {}{}{}{} HTTP/1.{}\r\n", is_absolute ? "http://" : "",
                    request.target_authority, request.path, request.query, request.is_1_1 ? 1 : 0);
    for (const http::Field& field : request.fields) {
        // The conditions have been met, and the validators are compared here.
        if (equal_ignoring_case(field.name, "Range") ||
            equal_ignoring_case(field.name.substr(0, 3), "If-"))
            continue;
        text += fmt::format("{}: {}\r\n", field.name, field.value);
    }
    return text + fmt::format("Range: bytes={}-{}\r\n\r\n", first, end - 1);
}

}  // namespace pawl::trods
