#pragma once

#include "lib/base/exposition.hh"
#include "lib/base/readings.hh"
#include "lib/ftc/node.hh"

namespace pawl::ftc {

// A node at one moment, as operators see it.
struct Sighting {
    Sighting(Node& seen, Time now, Metrics of_host);

    Node& node;
    Node::Status status;
    Metrics host;  // The counters of the process around the node.
};

// The role, the epoch and the like, the status in JSON, and the node's own counters.
const Readings<Sighting>& readings();

void report_node(const Sighting& seen, Exposition& out);

}  // namespace pawl::ftc
