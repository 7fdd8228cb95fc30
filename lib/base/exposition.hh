#pragma once

#include <initializer_list>
#include <map>
#include <span>

#include "lib/base/metrics.hh"
#include "lib/base/protection.hh"

namespace pawl {

// A page in Prometheus's text format, version 0.0.4.
//
// A name comes without `pawl_` and `_total`, and ends in its base unit if it has one. Names and
// help texts are the programmer's constants. The value of a label may be any bytes.
class Exposition {
  public:
    struct Label {
        std::string_view name;
        std::string_view value;
    };
    using Labels = std::initializer_list<Label>;

    struct Help {
        std::string_view counter;
        std::string_view text;
    };

    // Sets the label `element` of the samples that follow.
    void begin_element(std::string_view name);

    void counter(std::string_view name, std::string_view help, uint64_t value, Labels labels = {});
    void gauge(std::string_view name, std::string_view help, uint64_t value, Labels labels = {});
    // Each becomes SYSTEM_NAME, with a counter's leading `bytes_` moved to the end.
    void counters(std::string_view system, const Metrics& values, std::span<const Help> helps);
    void gauges(std::string_view system, const Metrics& values, std::span<const Help> helps);
    // `roles` are all that the system has.
    void protection(const Protection& state, std::initializer_list<std::string_view> roles = {
                                                 "primary", "replica", "joining"});

    std::string text() const;

  private:
    void add(const std::string& name, std::string_view type, std::string_view help, uint64_t value,
             Labels labels);

    std::string element_;                          // Escaped.
    std::map<std::string, std::string> families_;  // The format wants each name's lines together.
};

}  // namespace pawl
