#pragma once

#include <compare>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

class Element;

namespace pawl::driver {

using ElementFactory = Element* (*)();
using Variables = std::map<std::string, std::string>;

struct Endpoint {
    int element;
    int port;
    auto operator<=>(const Endpoint&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Connection {
    Endpoint from, to;
};

struct Declaration {
    std::string name;
    ElementFactory make;
    std::string configuration;
    std::string landmark;  // FILE:LINE
};

// A program in the Click language, with its compound elements and variables expanded.
struct Pipeline {
    std::string text;
    std::vector<std::string> packages;
    std::vector<Declaration> elements;
    std::vector<Connection> connections;
    std::vector<std::string> unused_overrides;
};

class PipelineError : public std::runtime_error {
  public:
    PipelineError(const std::string& landmark, const std::string& cause)
        : std::runtime_error(landmark + ": " + cause) {}
};

// Throws PipelineError. `overrides` take the place of the file's own `define`s.
Pipeline compile(const std::string& text, const std::string& file_name, const Variables& overrides);

}  // namespace pawl::driver
