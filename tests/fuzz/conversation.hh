#pragma once

#include "tests/fuzz/harness.hh"
#include "tests/unit/l7_fixture.hh"

namespace pawl::fuzz {

// The first byte of a step in a conversation with a function. The rest of the step is its text.
enum class Say : char {
    client = 'c',
    server = 's',  // The newest backend connection.
    new_client = 'n',
    client_closes = 'C',
    server_closes = 'S',
    server_aborts = 'A',
    command = 'k',
    wait = 'w',
};

inline std::string says(Say who, std::string_view text = {}) {
    return static_cast<char>(who) + std::string(text);
}

// Site checks that a replica agrees, and that no session throws. Only Pawl writes commands, so a
// step is not one itself.
void converse(l7::Site& site, const Input& input,
              const std::function<std::string(Input& step)>& command_from);

}  // namespace pawl::fuzz
