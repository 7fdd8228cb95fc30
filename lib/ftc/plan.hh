#pragma once

#include <map>
#include <stdexcept>
#include <vector>

#include "lib/channel/cipher.hh"
#include "lib/ftc/stamps.hh"
#include "lib/net/address.hh"

namespace pawl::ftc {

// A node will not do what it was told. The message is meant for the operator.
class Refusal : public std::runtime_error {
  public:
    using std::runtime_error::runtime_error;
};

// What a node says of itself at the start of a recovery.
struct Report {
    channel::Incarnation incarnation = 0;
    Endpoint control;
    MacAddress mac{};
    Shape shape;
    uint8_t middleboxes = 0;  // A bit for each that its pipeline can run.
    Epoch fenced_for = 0;     // Zero if it is not fenced, and the report only serves for a check.

    // The last plan that it carried out.
    Epoch configured = 0;
    std::vector<channel::Incarnation> keepers;
    bool is_donor = false;

    Epoch numbering = 0;                // The epoch that its stamps belong to.
    std::map<uint8_t, Stamp> prefixes;  // For each group of which it has a copy.

    void fields(auto& archive) {
        archive(incarnation, control, mac, shape, middleboxes, fenced_for, configured, keepers,
                is_donor, numbering, prefixes);
    }
};

// The nodes of a new epoch.
struct Roster {
    std::vector<Report> ring;    // By position.
    std::vector<Report> donors;  // Live nodes that hand over their state, and leave.
    bool accepts_loss = false;   // Groups of which no copy is left may start empty.
};

// How to get from the survivors to a new epoch. Every node works out the same plan from the same
// roster, so whoever leads a recovery only passes reports round.
struct Plan {
    // Throws Refusal.
    explicit Plan(const Roster& roster);

    bool keeps(channel::Incarnation node) const;
    // Where the node at `position` can fetch a group's state, best first: for a head its
    // successors, and otherwise its predecessors.
    std::vector<Endpoint> sources(unsigned position, unsigned group) const;

    // The nodes whose copies count. Any other was left out of an earlier recovery.
    std::vector<channel::Incarnation> keepers;
    Epoch numbering = 0;
    // How much of each group's history every copy has. All that was committed lies within it.
    Stamps limit;
    std::vector<unsigned> lost;   // Groups with no copy.
    bool is_first_start = false;  // None of the nodes has ever run.

  private:
    void choose_keepers();
    void find_limit();
    bool has_copy(const Report& node, unsigned group) const;

    std::vector<Report> nodes_;  // The ring, and then the donors.
};

}  // namespace pawl::ftc
