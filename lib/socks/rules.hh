#pragma once

#include <string>
#include <vector>

#include "lib/net/address.hh"

namespace pawl::socks {

// What a client has asked for.
struct Attempt {
    IpAddress client;
    std::string_view user;
    std::string_view name;  // Empty if it gave an address.
    uint16_t port = 0;
};

// Where clients may connect. The first rule that matches decides, and if none does, they may not.
class Rules {
  public:
    // The syntax is in docs/socks.md. Throws std::invalid_argument.
    explicit Rules(std::string_view text = "allow all");

    // Only a rule that names this very address can allow one that is `guarded`.
    bool allow(const Attempt& attempt, const IpAddress& address, bool guarded) const;
    // False if no address could be allowed, so that the name need not be looked up.
    bool may_allow(const Attempt& attempt) const;

    // Those that the rules name.
    std::vector<std::string> users() const;
    // Equal for rules that differ only in their spacing, or in the case of an address or a name.
    const std::string& text() const { return text_; }

  private:
    struct Rule {
        bool allows = false;
        std::optional<Prefix> to{};
        std::optional<Prefix> from{};
        std::optional<std::pair<uint16_t, uint16_t>> ports{};
        std::optional<std::string> name{};  // With a dot in front, the names below it.
        std::optional<std::string> user{};

        static Rule parse(const std::vector<std::string>& words);
        // In all but `to`.
        bool matches(const Attempt& attempt) const;
    };

    std::vector<Rule> rules_;
    std::string text_;
};

}  // namespace pawl::socks
