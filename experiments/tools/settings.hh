#pragma once

#include <fmt/core.h>

#include <charconv>
#include <map>
#include <span>
#include <stdexcept>
#include <string>

#include "lib/net/address.hh"

namespace pawl::bench {

// NAME=VALUE words, each required unless the caller first asks has().
class Settings {
  public:
    Settings(std::span<char*> words, std::string_view usage) : usage_(usage) {
        for (const std::string_view word : words) {
            const size_t equals = word.find('=');
            values_[std::string(word.substr(0, equals))] = word.substr(equals + 1);
        }
    }

    bool has(const std::string& name) const { return values_.contains(name); }
    std::string text(const std::string& name) const {
        const auto found = values_.find(name);
        if (found == values_.end()) refuse(name);
        return found->second;
    }
    IpAddress address(const std::string& name) const {
        const auto parsed = IpAddress::parse(text(name));
        if (!parsed || !parsed->is_v4()) refuse(name);
        return *parsed;
    }
    uint64_t number(const std::string& name, uint64_t least, uint64_t most = UINT32_MAX) const {
        const std::string digits = text(name);
        uint64_t value = 0;
        const auto [end, error] = std::from_chars(digits.data(), &digits[digits.size()], value);
        if (error != std::errc() || *end != 0 || value < least || value > most) refuse(name);
        return value;
    }

  private:
    [[noreturn]] void refuse(const std::string& name) const {
        throw std::runtime_error(fmt::format("{} is missing or invalid\n{}", name, usage_));
    }

    std::string_view usage_;
    std::map<std::string, std::string> values_;
};

}  // namespace pawl::bench
