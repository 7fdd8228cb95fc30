#pragma once

#include <functional>
#include <optional>
#include <set>

#include "driver/lang/pipeline.hh"

namespace pawl::driver {

// Gives the value of a reference, or nothing to leave it as written. `bracket` is '{' or '(', or
// 0 for a plain $NAME.
using Lookup = std::function<std::optional<std::string>(const std::string& inside, char bracket)>;

// Replaces the $ references in a configuration string, except in comments and single quotes.
std::string substitute(std::string_view text, const Lookup& lookup);

// The variables that a body sees: its own, then those of the bodies around its definition.
class Environment {
  public:
    // `budget` is the bytes that expansions may still produce. They throw length_error past it.
    explicit Environment(size_t& budget) : budget_(budget) {}
    // For a body with `depth` enclosing bodies, which is instantiated where `user` is in force.
    Environment(const Environment& user, size_t depth);

    void define(const std::string& name, std::string value) { values_[name] = std::move(value); }
    std::string expand(const std::string& text, int depth = 0) const;
    // Whether an expansion has read this one of its own variables.
    bool was_read(const std::string& name) const { return read_.contains(name); }

  private:
    const std::string* find(const std::string& name) const;
    std::optional<std::string> value_of(const std::string& inside, char bracket, int depth) const;

    size_t& budget_;
    const Environment* parent_ = nullptr;
    size_t depth_ = 0;
    Variables values_;
    mutable std::set<std::string> read_;
};

}  // namespace pawl::driver
