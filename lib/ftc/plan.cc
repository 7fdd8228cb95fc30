#include "lib/ftc/plan.hh"

#include <fmt/format.h>

namespace pawl::ftc {
namespace {

[[noreturn]] void refuse(const Report& node, std::string_view why) {
    throw Refusal(fmt::format("{} {}", node.control.to_string(), why));
}

void check_size(const Roster& roster) {
    if (roster.ring.empty()) throw Refusal("a chain needs at least one node");
    const Shape& shape = roster.ring.front().shape;
    if (!shape.is_valid()) {
        throw Refusal(fmt::format("MIDDLEBOXES must be from 1 to {}, and FAILURES at most {}",
                                  max_middleboxes, max_failures));
    }
    const size_t given = roster.ring.size();
    if (given == shape.nodes()) return;
    const char* remedy = given > shape.nodes() ? "leave the others as spares"
                         : given < shape.middleboxes
                             ? "each middlebox needs a node"
                             : "add nodes that only replicate, or lower FAILURES";
    throw Refusal(
        fmt::format("with MIDDLEBOXES {} and FAILURES {} the ring has {} nodes, not {}: {}",
                    shape.middleboxes, shape.failures, shape.nodes(), given, remedy));
}

void check_nodes(const std::vector<Report>& nodes, size_t ring_size) {
    for (size_t i = 0; i < nodes.size(); ++i) {
        const Report& node = nodes[i];
        if (node.shape != nodes.front().shape) {
            refuse(node, fmt::format("and {} differ in MIDDLEBOXES, FAILURES or MTU",
                                     nodes.front().control.to_string()));
        }
        for (size_t j = 0; j < i; ++j) {
            if (nodes[j].incarnation == node.incarnation) refuse(node, "is listed twice");
            if (i < ring_size && nodes[j].mac == node.mac) {
                refuse(node, "has another node's Ethernet address: set ETHER");
            }
        }
        if (i < node.shape.middleboxes && (node.middleboxes >> i & 1) == 0) {
            refuse(node, fmt::format("has no FTCRegion for position {}", i));
        }
    }
}

}  // namespace

Plan::Plan(const Roster& roster) : nodes_(roster.ring) {
    nodes_.insert(nodes_.end(), roster.donors.begin(), roster.donors.end());
    check_size(roster);
    check_nodes(nodes_, roster.ring.size());
    choose_keepers();
    find_limit();
    if (!lost.empty() && !roster.accepts_loss) {
        if (is_first_start) throw Refusal("none of these nodes has been part of a chain");
        throw Refusal(fmt::format("none of these nodes has the state of middlebox {}",
                                  fmt::join(lost, ", ")));
    }
}

// The latest plan that any node carried out says who may have state. It may have been cut short,
// so those that it meant to keep count as much as those that got it.
void Plan::choose_keepers() {
    const Report& latest = *std::ranges::max_element(nodes_, {}, &Report::configured);
    is_first_start = std::ranges::max_element(nodes_, {}, &Report::numbering)->numbering == 0;
    const bool has_resumed = std::ranges::any_of(
        nodes_, [&](const Report& node) { return node.numbering == latest.configured; });
    for (const Report& node : nodes_) {
        const bool belongs = node.configured == latest.configured ||
                             std::ranges::count(latest.keepers, node.incarnation) > 0;
        if (!belongs || node.prefixes.empty() || (node.is_donor && has_resumed)) continue;
        keepers.push_back(node.incarnation);
        numbering = std::max(numbering, node.numbering);
    }
}

void Plan::find_limit() {
    const Shape& shape = nodes_.front().shape;
    for (unsigned group = 0; group < shape.middleboxes; ++group) {
        limit[group] = max_stamp;
        bool found = false;
        for (unsigned i = 0; i < nodes_.size(); ++i) {
            const Report& node = nodes_[i];
            if (!has_copy(node, group)) continue;
            if (i < shape.nodes() && !shape.holds(i, group)) {
                refuse(node, "has state for another position: keep each survivor where it was");
            }
            // A node that missed the last resume holds that epoch's very start.
            const Stamp prefix = node.numbering == numbering ? node.prefixes.at(group) : 0;
            limit[group] = std::min(limit[group], prefix);
            found = true;
        }
        if (!found) lost.push_back(group);
    }
}

bool Plan::keeps(channel::Incarnation node) const {
    return std::ranges::count(keepers, node) > 0;
}

bool Plan::has_copy(const Report& node, unsigned group) const {
    return keeps(node.incarnation) && node.prefixes.contains(group);
}

std::vector<Endpoint> Plan::sources(unsigned position, unsigned group) const {
    const Shape& shape = nodes_.front().shape;
    std::vector<Endpoint> found;
    for (unsigned step = 1; step < shape.nodes(); ++step) {
        const unsigned other =
            shape.after(position, position == group ? step : shape.nodes() - step);
        if (has_copy(nodes_[other], group)) found.push_back(nodes_[other].control);
    }
    for (const Report& donor : std::span(nodes_).subspan(shape.nodes())) {
        if (has_copy(donor, group)) found.push_back(donor.control);
    }
    return found;
}

}  // namespace pawl::ftc
