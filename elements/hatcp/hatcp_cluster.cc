#include <click/config.h>

#include <charconv>
#include <click/error.hh>

#include "elements/common/element_clock.hh"
#include "elements/common/pawl_args.hh"
#include "elements/hatcp/hatcp.hh"
#include "lib/cluster/report.hh"

// The keywords and handlers that HATCP has in a cluster.

CLICK_DECLS

using pawl::Endpoint;
using pawl::cluster::Member;
using pawl::cluster::MigrationRequest;

namespace {

std::optional<MigrationRequest> parse_migration(const String& text) {
    Vector<String> words;
    cp_spacevec(cp_uncomment(text), words);
    if (words.empty() || words.size() > 2) return std::nullopt;
    const auto to = Endpoint::parse(view_of(words[0]));
    if (!to) return std::nullopt;

    MigrationRequest request{*to};
    const std::string_view which = words.size() == 2 ? view_of(words[1]) : "all";
    request.peer = Endpoint::parse(which);
    if (request.peer || which == "all") return request;
    const auto [end, error] = std::from_chars(which.begin(), which.end(), request.count);
    if (error != std::errc() || end != which.end() || request.count == 0) return std::nullopt;
    return request;
}

}  // namespace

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

void HATCP::add_cluster_handlers() {
    add_reading_handlers(this, pawl::cluster::readings(),
                         [](const HATCP& self, const auto& reading) {
                             const std::lock_guard lock(self.control_mutex_);
                             return self.member_ ? reading.read(*self.member_) : "";
                         });
    add_write_handler("migrate", write_migrate, 0);
    add_write_handler("rebalance", write_rebalance, 0);
    add_write_handler("switchover", write_standby, 0);
}

// The switch would otherwise go on sending here for three seconds.
void HATCP::leave_bond() {
    if (!member_ || member_->port() == nullptr || !member_->has_data_link()) return;
    try {
        network_.send_directly(member_->port()->farewell());
    } catch (const std::runtime_error& failure) {
        log(std::string("LACP: cannot tell the switch that this node stops: ") + failure.what());
    }
}

// `change` returns why not, or nothing.
int HATCP::steer(const std::function<std::string(Member&)>& change, ErrorHandler* errh) {
    const std::lock_guard lock(control_mutex_);
    if (!member_) return errh->error("this node has not started");
    const std::string refusal = change(*member_);
    wake(0);
    return refusal.empty() ? 0 : errh->error("%s", refusal.c_str());
}

int HATCP::write_migrate(const String& text, Element* element, void*, ErrorHandler* errh) {
    const auto request = parse_migration(text);
    if (!request) {
        return errh->error(
            "expected a node's SYNC, and then all, a count, or a client's ADDRESS:PORT");
    }
    return static_cast<HATCP*>(element)->steer(
        [&](Member& member) { return member.start_migration(*request); }, errh);
}

int HATCP::write_rebalance(const String& text, Element* element, void*, ErrorHandler* errh) {
    bool on = false;
    if (!BoolArg::parse(cp_uncomment(text), on)) return errh->error("expected true or false");
    return static_cast<HATCP*>(element)->steer(
        [&](Member& member) {
            member.cluster().set_rebalance(on);
            return std::string();
        },
        errh);
}

int HATCP::write_standby(const String& text, Element* element, void*, ErrorHandler* errh) {
    const String word = cp_uncomment(text);
    if (!word.empty() && word != "snapshot" && word != "end") {
        return errh->error("expected nothing, snapshot or end: each group chooses its next leader");
    }
    return static_cast<HATCP*>(element)->steer(
        [&](Member& member) {
            if (word != "end") return member.cluster().start_standby(!word.empty(), steady_now());
            member.cluster().end_standby();
            return std::string();
        },
        errh);
}

CLICK_ENDDECLS
