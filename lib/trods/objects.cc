#include "lib/trods/objects.hh"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "lib/base/hash.hh"
#include "lib/http/syntax.hh"

namespace pawl::trods {
namespace {

constexpr size_t hash_digits = 32;

std::string_view take_word(std::string_view& line) {
    const std::string_view word = line.substr(0, line.find_first_of(" \t"));
    line = http::trim(line.substr(word.size()));
    return word;
}

}  // namespace

ObjectTable ObjectTable::parse(std::string_view text) {
    ObjectTable table;
    bool has_begun = false;
    for (size_t number = 1; !text.empty(); ++number) {
        std::string_view line = http::trim(http::take_until(text, '\n'));
        if (line.empty() || line.starts_with('#')) continue;
        try {
            if (std::exchange(has_begun, true)) {
                table.add(line);
            } else if (take_word(line) != "pawl-objects" || line != "1") {
                throw std::invalid_argument("expected 'pawl-objects 1', as pawl-objects writes it");
            }
        } catch (const std::invalid_argument& error) {
            throw std::invalid_argument(fmt::format("{}: {}", number, error.what()));
        }
    }
    if (!has_begun)
        throw std::invalid_argument("1: expected 'pawl-objects 1', but the table is empty");
    return table;
}

void ObjectTable::add(std::string_view line) {
    if (!http::is_text(line)) throw std::invalid_argument("a control character must be escaped");
    std::string hash(take_word(line));
    std::ranges::transform(hash, hash.begin(), http::lower);
    const auto size = http::parse_number(take_word(line), 10);
    const auto modified = http::parse_number(take_word(line), 10);
    const std::string path = http::percent_decoded(take_word(line));
    if (hash.size() != hash_digits ||
        hash.find_first_not_of("0123456789abcdef") != std::string::npos || !size || !modified ||
        !path.starts_with('/') || !line.empty()) {
        throw std::invalid_argument("expected 32 hex digits, a size, a time and a path");
    }
    if (objects_.size() == max_objects) {
        throw std::invalid_argument(fmt::format("a table holds at most {} objects", max_objects));
    }
    const Object object{fast_hash(as_bytes(hash + path), *size), *size,
                        static_cast<int64_t>(*modified)};
    if (!objects_.try_emplace(path, object).second)
        throw std::invalid_argument("the path is listed twice");
}

const ObjectTable::Object* ObjectTable::find(std::string_view path) const {
    const bool is_plain = path.find('%') == std::string_view::npos;
    const auto found = is_plain ? objects_.find(path) : objects_.find(http::percent_decoded(path));
    return found == objects_.end() ? nullptr : &found->second;
}

}  // namespace pawl::trods
