#pragma once

#include <click/config.h>

#include <click/element.hh>

#include "elements/hatcp/hatcp_network.hh"
#include "lib/cluster/config.hh"
#include "lib/hatcp/group.hh"

CLICK_DECLS

// HATCP's keywords, which its header describes, less those that HATCPNetwork and RoleHook have
// taken.
struct HATCPSettings {
    // Needs nothing from the machine, so that --check can run anywhere.
    int parse(Vector<String>& conf, const HATCPNetwork& network, const Element* element,
              ErrorHandler* errh);
    // Adds what the device and the key file supply. Throws std::runtime_error.
    void complete_from_host(const HATCPNetwork& network);
    // Whether this node can have these peers, at its start or later.
    int check_peers(const std::vector<pawl::Endpoint>& peers, ErrorHandler* errh) const;

    bool is_replicated() const { return !node.peers.empty(); }
    unsigned shards() const { return shard.placement.count; }
    bool is_cluster() const { return !cluster.members.empty(); }
    // Each has a UDP port, from SYNC's up.
    unsigned lanes() const { return is_cluster() ? 1 + cluster.members.size() : shards(); }

    pawl::hatcp::NodeConfig node;
    pawl::hatcp::ShardConfig shard;
    pawl::cluster::ClusterConfig cluster;

  private:
    int set_shards(const String& text, ErrorHandler* errh);
    int check_group(ErrorHandler* errh) const;
    int check_peer(const pawl::Endpoint& peer, ErrorHandler* errh) const;
    int check_witness(const pawl::Endpoint& witness, ErrorHandler* errh) const;
    int check_ports(const char* keyword, const pawl::Endpoint& first, ErrorHandler* errh) const;
    int check_limits(ErrorHandler* errh) const;
    // Whether `other` is one of the ports of the node whose SYNC is `first`.
    bool covers(const pawl::Endpoint& first, const pawl::Endpoint& other) const;

    // In hatcp_settings_cluster.cc.
    int parse_cluster(Vector<String>& conf, const Element* element, ErrorHandler* errh);
    int check_cluster(const HATCPNetwork& network, bool has_priority, ErrorHandler* errh) const;
    int check_members(ErrorHandler* errh) const;

    String key_file_;
};

CLICK_ENDDECLS
