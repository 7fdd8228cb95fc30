#pragma once

#include "lib/base/exposition.hh"
#include "lib/base/readings.hh"
#include "lib/hatcp/connection_list.hh"
#include "lib/hatcp/node.hh"

// What operators see of a node. Counts are summed over its shards.

namespace pawl::hatcp {

// The role, the epoch and the like, and then every counter.
const Readings<Node>& readings();

// `host` has the counters of the process around the node.
std::string status_json(const Node& node, const Metrics& host, Time now);
void report_node(const Node& node, const Metrics& host, Time now, Exposition& out);

// A page of connections in JSON, with the cursor of the next page. The first one's cursor is empty.
// Throws std::invalid_argument, with a message meant for the user.
std::string connection_page_json(const Node& node, std::string_view cursor);

// The part that a cluster's report shares.
void report_service(bool serving, bool has_data_link, std::optional<bool> reaches_witness,
                    Exposition& out);

}  // namespace pawl::hatcp
