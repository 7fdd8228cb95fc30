#include "lib/socks/users.hh"

#include <fmt/format.h>
#include <sodium/crypto_generichash.h>
#include <sodium/utils.h>

#include <sstream>

#include "lib/base/archive.hh"

namespace pawl::socks {
namespace {

using Hash = std::array<uint8_t, 32>;

constexpr size_t max_field = 255;  // RFC 1929 2
constexpr size_t nowhere = std::string_view::npos;
constexpr std::string_view blanks = " \t";

Hash hash_of(const auto&... values) {
    Writer text;
    text(values...);
    Hash hash{};
    crypto_generichash(hash.data(), hash.size(), text.bytes().data(), text.bytes().size(), nullptr,
                       0);
    return hash;
}

bool fits(std::string_view field) {
    return !field.empty() && field.size() <= max_field;
}

bool is_padded(std::string_view field) {
    return blanks.find(field.front()) != nowhere || blanks.find(field.back()) != nowhere;
}

// Nothing for a blank line or a comment. Throws std::invalid_argument.
std::optional<Login> login_in(std::string_view line, size_t number) {
    const auto mistake = [&](std::string_view what) {
        return std::invalid_argument(fmt::format("line {} {}", number, what));
    };
    const size_t first = line.find_first_not_of(blanks);
    if (first == nowhere || line[first] == '#') return std::nullopt;

    const size_t colon = line.find(':');
    const Login login{line.substr(0, colon), colon == nowhere ? "" : line.substr(colon + 1)};
    if (!fits(login.user) || !fits(login.password)) {
        throw mistake(fmt::format("must be NAME:PASSWORD, each of 1 to {} bytes", max_field));
    }
    if (is_padded(login.user) || is_padded(login.password)) {
        throw mistake("has a space or a tab at the start or end of its name or password");
    }
    return login;
}

}  // namespace

Users::Users(std::string_view text) {
    std::istringstream lines{std::string(text)};
    std::string line;
    for (size_t number = 1; std::getline(lines, line); ++number) {
        const auto login = login_in(line, number);
        if (login && !hashes_.emplace(login->user, hash_of(login->user, login->password)).second) {
            throw std::invalid_argument(fmt::format("line {} repeats a user", number));
        }
    }
    // Otherwise a file that was cut short would open the proxy to everyone.
    if (empty()) throw std::invalid_argument("it names no user");
}

bool Users::accepts(const Login& login) const {
    const auto found = hashes_.find(login.user);
    const Hash given = hash_of(login.user, login.password);
    const Hash wanted = found != hashes_.end() ? found->second : Hash();
    return sodium_memcmp(given.data(), wanted.data(), wanted.size()) == 0;
}

std::string Users::fingerprint() const {
    return fmt::format("{:02x}", fmt::join(hash_of(hashes_), ""));
}

}  // namespace pawl::socks
