#pragma once

#include <fmt/core.h>

#include <functional>

#include "lib/base/metrics.hh"

namespace pawl {

// Something that an operator can read from a `Source`, as text. An element makes it a handler.
template <class Source>
struct Reading {
    // `get` returns anything that fmt can print.
    Reading(std::string_view its_name, auto get)
        : name(its_name),
          read([get](const Source& of) { return fmt::format("{}", std::invoke(get, of)); }) {}

    std::string_view name;
    std::function<std::string(const Source&)> read;
};

template <class Source>
using Readings = std::vector<Reading<Source>>;

// Adds a reading for each of `names`. `list` must return a source's counters in that order.
template <class Source>
Readings<Source> with_counters(Readings<Source> all, const Metrics& names, auto list) {
    for (size_t i = 0; i < names.size(); ++i) {
        all.emplace_back(names[i].name,
                         [list, i](const Source& of) { return std::invoke(list, of)[i].value; });
    }
    return all;
}

}  // namespace pawl
