#pragma once

#include "tests/sim/chain/world.hh"

namespace pawl::sim::chain {

// One try at a recovery, a message at a time, so that anything can happen between any two.
class Attempt {
  public:
    enum class Stage : uint8_t { fence, configure, fetch, retire, resume, done, failed };

    Attempt(World& world, ftc::Epoch epoch, std::vector<Host*> ring, std::vector<Host*> donors,
            bool accepts_loss);

    Stage stage() const { return stage_; }  // That of the next step.
    // Throws Refusal.
    void step();

    const ftc::Roster& roster() const { return roster_; }
    unsigned sources_lost() const { return sources_lost_; }

  private:
    struct Transfer {
        Host* to;
        ftc::Fetch fetch;
        ftc::Node::Download download;
        size_t next_partition = 0;
    };

    void begin(Stage stage);
    void tell(Host& host);
    // Returns whether the transfer is over.
    bool carry_on(Transfer& transfer);
    Host& host_at(const Endpoint& control) const;

    World& world_;
    ftc::Epoch epoch_;
    std::vector<Host*> ring_;
    std::vector<Host*> donors_;
    ftc::Roster roster_;
    Stage stage_ = Stage::fence;
    std::vector<Host*> untold_;
    std::vector<Transfer> transfers_;
    unsigned sources_lost_ = 0;
};

}  // namespace pawl::sim::chain
