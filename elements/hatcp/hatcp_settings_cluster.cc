#include <click/config.h>

#include <click/error.hh>

#include "elements/common/pawl_args.hh"
#include "elements/hatcp/hatcp_settings.hh"

// The keywords that HATCP has in a cluster.
CLICK_DECLS

using pawl::Endpoint;

int HATCPSettings::parse_cluster(Vector<String>& conf, const Element* element, ErrorHandler* errh) {
    bool has_members = false;
    bool has_lacp = false;
    bool has_replicas = false;
    bool has_rebalance = false;
    if (Args(element, errh)
            .bind(conf)
            .read("CLUSTER", AddressListArg(), cluster.members)
            .read_status(has_members)
            .read("LACP", cluster.bonded)
            .read_status(has_lacp)
            .read("REPLICAS", cluster.replicas)
            .read_status(has_replicas)
            .read("REBALANCE", cluster.rebalance)
            .read_status(has_rebalance)
            .consume() < 0) {
        return -1;
    }
    if (!has_members) {
        const bool has_any = has_lacp || has_replicas || has_rebalance;
        return has_any ? errh->error("LACP, REPLICAS and REBALANCE need CLUSTER") : 0;
    }
    if (!is_cluster() || cluster.members.size() > pawl::cluster::max_members) {
        return errh->error("CLUSTER takes 1 to %d addresses", int{pawl::cluster::max_members});
    }
    if (cluster.replicas < 1 || cluster.replicas > pawl::hatcp::max_replicas) {
        return errh->error("REPLICAS must be from 1 to %d", int{pawl::hatcp::max_replicas});
    }
    if (cluster.replicas > 1 && cluster.replicas >= cluster.members.size()) {
        return errh->error("REPLICAS %u needs at least %u nodes in CLUSTER", cluster.replicas,
                           cluster.replicas + 1);
    }
    return 0;
}

int HATCPSettings::check_cluster(const HATCPNetwork& network, bool has_priority,
                                 ErrorHandler* errh) const {
    const auto refuse = [&](const char* what, const char* why) {
        return errh->error("%s does not go with CLUSTER, %s", what, why);
    };
    if (is_replicated()) return refuse("PEER", "which lists all the nodes");
    if (has_priority) return refuse("PRIORITY", "whose order says who leads each group");
    if (shards() > 1) return refuse("SHARDS above 1", "which runs on one thread");
    if (node.snoop) return refuse("SNOOP", "where no replica sees its primary's frames");
    if (network.uses_device_address()) return refuse("MAC own", "whose nodes share one MAC");
    if (key_file_.empty()) return errh->error("KEYFILE is required with CLUSTER");
    if (cluster.members.size() == 1 && (node.strict || node.witness)) {
        return errh->error("STRICT and WITNESS need at least two nodes in CLUSTER");
    }
    if (node.strict && cluster.members.size() > 2 && !node.witness) {
        return errh->error(
            "STRICT with more than two nodes needs a WITNESS, or a partition could leave two "
            "protected primaries");
    }
    return check_members(errh);
}

int HATCPSettings::check_members(ErrorHandler* errh) const {
    const std::vector<Endpoint>& members = cluster.members;
    if (std::ranges::count(members, node.sync) == 0) {
        return errh->error("SYNC must be one of the addresses in CLUSTER");
    }
    for (auto member = members.begin(); member != members.end(); ++member) {
        const pawl::IpAddress& address = member->address;
        const std::string name = member->to_string();
        if (address.is_v4() != node.sync.address.is_v4()) {
            return errh->error("the addresses in CLUSTER must all be IPv4, or all IPv6");
        }
        if (shard.interface.owns(address) || !(address.is_unicast() || address.is_loopback())) {
            return errh->error("CLUSTER: %s must be a host's own address", name.c_str());
        }
        if (member->port == 0 || member->port + lanes() - 1 > UINT16_MAX) {
            return errh->error("CLUSTER: the port of %s must be from 1 to %u", name.c_str(),
                               UINT16_MAX - (lanes() - 1));
        }
        if (std::any_of(members.begin(), member, [&](const Endpoint& earlier) {
                return covers(earlier, *member) || covers(*member, earlier);
            })) {
            return errh->error("CLUSTER names the node at %s twice: each uses %u ports",
                               name.c_str(), lanes());
        }
        if (node.witness && covers(*member, *node.witness)) {
            return errh->error("WITNESS must be a witness's LISTEN, but is a port of CLUSTER");
        }
    }
    return node.witness ? check_witness(*node.witness, errh) : 0;
}

CLICK_ENDDECLS
