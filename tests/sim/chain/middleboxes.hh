#pragma once

#include "lib/ftc/worker.hh"
#include "lib/nat/rewriter.hh"
#include "tests/sim/chain/packet.hh"
#include "tests/sim/random.hh"

namespace pawl::sim::chain {

// What packets do at each middlebox.
struct Workload {
    unsigned keys = 16;
    size_t capacity = 1 << 20;  // Of the table of small records.
    unsigned most_accesses = 1;
    unsigned write_percent = 100;  // Of accesses. The others only read.
    unsigned erase_percent = 0;    // Of writes.
    unsigned large_percent = 0;    // Of transactions, whose logs then fill several frames.
    unsigned filter_percent = 0;
    unsigned hairpin_percent = 0;
    Duration lifetime = 1h;
    std::optional<unsigned> nat{};  // The position that also runs the real NAT.
};

// The middleboxes of a chain. They touch records at random, and tell the ledger what they saw.
class Middleboxes {
  public:
    struct Place {
        unsigned position;
        ftc::Epoch epoch;
    };

    Middleboxes(Random& random, Ledger& ledger, const Workload& workload);

    void set(const Workload& workload);
    const Workload& workload() const { return workload_; }
    nat::Flow draw_flow(ftc::Side from);

    // Returns whether the packet goes on. It may have turned round.
    bool process(Place place, ftc::Worker& worker, Time now, ftc::Ticket& ticket, Packet& packet);
    void expire(Place place, state::Upkeep& upkeep);
    Ledger::State read(state::Store& store);

    uint64_t hairpins = 0;
    uint64_t filtered = 0;
    uint64_t expired = 0;

  private:
    struct Small {
        Ledger::Id author;
        uint32_t deadline;  // In milliseconds.
    };
    using Large = std::array<Ledger::Id, 200>;  // Its author, over and over.

    std::vector<Ledger::Access> draw_accesses(bool only_reads);
    void perform(state::Transaction& transaction, Ledger::Transaction& entry);
    Ledger::Id author_of(const Large& record);
    bool translate(state::Transaction& transaction, ftc::Direction direction, Packet& packet,
                   Ledger::Transaction& entry);

    Random& random_;
    Ledger& ledger_;
    Workload workload_;
    state::Table<Ledger::Key, Small> small_;
    state::Table<Ledger::Key, Large> large_{"sim.large", SIZE_MAX};
    state::Table<Ledger::Id, uint8_t> receipts_{"sim.receipts", SIZE_MAX};
    std::unique_ptr<nat::Rewriter> nat_;
};

}  // namespace pawl::sim::chain
