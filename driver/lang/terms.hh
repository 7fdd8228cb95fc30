#pragma once

#include "driver/lang/lexer.hh"
#include "driver/lang/syntax.hh"

namespace pawl::driver {

struct PortList {
    std::vector<int> numbers;
    bool open_ended = false;  // "[2,]" goes on with 3, 4... as far as the other side needs.
};

// One element in a connection, with its ports. Arrays hold the input side, then the output side.
struct Term {
    std::array<int, 2> node{};  // They differ only for a group.
    std::array<PortList, 2> ports;
};

// Reads "[...]", if it comes next.
PortList parse_ports(Lexer& lexer);

// Adds the connections that "left -> right", or with `many_to_many` "left => right", stands for.
void connect_terms(std::vector<Term> left, std::vector<Term> right, bool many_to_many,
                   const Lexer& lexer, std::vector<Connection>& connections);

}  // namespace pawl::driver
