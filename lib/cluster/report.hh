#pragma once

#include "lib/cluster/member.hh"
#include "lib/hatcp/report.hh"

// What operators see of a cluster's node, under a pair's names where they mean the same. Counts of
// connections and their traffic are summed over the groups that it leads.

namespace pawl::cluster {

const Readings<Member>& readings();

// `host` has the counters of the process around the node.
std::string status_json(const Member& member, const Metrics& host, Time now);
void report_node(const Member& member, const Metrics& host, Time now, Exposition& out);
// As for a Node. A connection's shard is its group.
std::string connection_page_json(const Member& member, std::string_view cursor);

}  // namespace pawl::cluster
