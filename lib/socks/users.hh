#pragma once

#include <map>
#include <string>

#include "lib/socks/messages.hh"

namespace pawl::socks {

// Who may log in. It keeps only hashes of the passwords.
class Users {
  public:
    Users() = default;
    // Lines of NAME:PASSWORD, as plain_text(). Throws std::invalid_argument, whose message quotes
    // none of the text.
    explicit Users(std::string_view text);

    bool empty() const { return hashes_.empty(); }
    bool has(std::string_view user) const { return hashes_.contains(user); }
    // The time that it takes tells nothing of the right password.
    bool accepts(const Login& login) const;
    // Equal for equal users and passwords.
    std::string fingerprint() const;

  private:
    std::map<std::string, std::array<uint8_t, 32>, std::less<>> hashes_;
};

}  // namespace pawl::socks
