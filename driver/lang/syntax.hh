#pragma once
// A program as it was written, before its compound elements are expanded.

#include <array>
#include <deque>

#include "driver/lang/pipeline.hh"

namespace pawl::driver {

struct ElementClass;

// An element, or without a class a junction, which hands each input to the output with the same
// number. `input` and `output` are junctions.
struct Node {
    std::string name;
    const ElementClass* type = nullptr;
    std::string configuration;
    std::string landmark;
};

struct Parameter {
    static constexpr char rest[] = "__REST__";

    std::string keyword;  // Empty if it is positional.
    std::string variable;
};

// The file, or one definition of a compound element.
struct Body {
    static constexpr int input = 0, output = 1;  // In a compound element, the first two nodes.

    size_t depth = 0;  // How many bodies enclose its text.
    std::string landmark;
    std::vector<Parameter> parameters;
    std::vector<std::pair<std::string, std::string>> definitions;
    std::vector<Node> nodes;
    std::vector<Connection> connections;
    std::array<int, 2> ports{};  // Inputs and outputs.
};

struct ElementClass {
    std::string name;
    ElementFactory make = nullptr;  // Null for a compound element.
    std::vector<Body> overloads;
    const ElementClass* extended = nullptr;  // What "..." falls back on.
};

struct Program {
    Body top;
    std::deque<ElementClass> classes;
    std::vector<std::string> packages;
};

}  // namespace pawl::driver
