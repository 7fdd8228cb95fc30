#pragma once

#include <click/config.h>

#include <click/element.hh>

#include "lib/nat/settings.hh"

// The rewriters' little languages. Addresses may be names from AddressInfo.

CLICK_DECLS

// Each method throws std::invalid_argument, which says what it expected.
class RewriterParser {
  public:
    explicit RewriterParser(const Element* owner) : owner_(owner) {}

    // An input specification.
    pawl::nat::Rule rule(const String& text, int input) const;
    // `name` tells the pattern from all others in the pipeline.
    pawl::nat::Pattern pattern(const Vector<String>& words, const String& name) const;
    static pawl::nat::PortRange source_ports(const String& word);
    // "PROTOCOL [ADDRESS:]PORT[-PORT] SERVER [PORT]"
    void add_forward(const String& text, const pawl::nat::Pattern& pool,
                     pawl::nat::Boundary& boundary) const;

  private:
    uint8_t output(const String& word) const;
    uint32_t address(const String& word) const;
    void read_sources(const String& word, pawl::nat::Pattern& pattern) const;

    const Element* owner_;
};

[[noreturn]] void reject_setting(const String& why);

CLICK_ENDDECLS
