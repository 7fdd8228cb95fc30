#pragma once

#include "lib/hatcp/node.hh"

namespace pawl::hatcp {

// Something that an operator can read from a node, as text.
struct Reading {
    std::string_view name;
    std::function<std::string(const Node& node, Time now)> read;
};

// The role, the status and the like, and then every counter.
const std::vector<Reading>& readings();

}  // namespace pawl::hatcp
