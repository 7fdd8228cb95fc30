#pragma once

#include <atomic>
#include <deque>

#include "lib/filter/names.hh"
#include "lib/filter/program.hh"
#include "lib/middlebox/side.hh"
#include "lib/net/ip_view.hh"

namespace pawl::firewall {

using middlebox::Side;

// The rules for packets from each side. The first that matches decides.
class Rules {
  public:
    struct Rule {
        std::string text;
        bool allows = false;
        std::atomic<uint64_t> hits = 0;
    };

    Rules() = default;
    // Each text is `[inbound] allow|deny|drop PATTERN`, and `names` must be dual-stack.
    // Throws filter::SyntaxError, naming the rule.
    Rules(std::span<const std::string> texts, const filter::Names& names);

    // Both are null if no rule matches. `link` starts at the Ethernet header, or is empty.
    Rule* match(Side from, Bytes link, const IpView& ip);
    // Matches the packet that this one would answer: from the other side, with addresses and ports
    // exchanged, and as a TCP SYN or an ICMP request.
    Rule* match_mirrored(Side from, Bytes link, const IpView& ip);

    bool has_inbound() const { return has_inbound_; }
    // A line for each rule: its hits, and its text.
    std::string report() const;

  private:
    Rule* match(Side from, const filter::Layers& layers);

    std::deque<Rule> rules_;
    std::array<filter::Program, 2> programs_;  // By side. Their verdicts are indexes of rules.
    bool has_inbound_ = false;
};

}  // namespace pawl::firewall
