#pragma once

#include "tests/sim/chain/attempt.hh"

namespace pawl::sim::chain {

// A chain and its operator, who replaces the nodes that fail and has the ledger judge the result.
class Chain {
  public:
    // Called before each step of a recovery. Returns false if the coordinator crashes there.
    using Interference = std::function<bool(Attempt::Stage)>;

    struct Tally {
        uint64_t losses = 0;  // Refusals for lost state, which the operator then accepted.
        uint64_t lucky_recoveries = 0;  // From more than f failures, with nothing lost.
        uint64_t sources_lost = 0;
        uint64_t zombies_reused = 0;
    };

    explicit Chain(const Setup& setup);

    Host& at(unsigned position) { return *posts_[position].host; }
    unsigned size() const { return posts_.size(); }
    std::vector<Host*> donors() const;
    std::vector<Host*> members() const;  // The ring as far as it is filled, and the donors.

    // Whether the chain could lose this host too, and still have had no more than f failures.
    bool can_spare(const Host& host) const;
    // Both leave the host out of the next recovery. After a false alarm it is still running.
    void crash(Host& host);
    void give_up(Host& host);
    void plan_replacement(unsigned position);

    // With no mishap. It leaves the chain serving and idle.
    void start();
    // Tries until one attempt gets to the end. The first call starts the chain.
    void recover(const Interference& interference = {});
    bool wait_until_serving();
    // Waits until no packet or log is left anywhere, and then audits.
    void drain();
    const std::string& problem() const { return world.ledger.problem(); }

    World world;
    Tally tally;

  private:
    struct Post {
        Host* host = nullptr;
        Host* donor = nullptr;
        // The host that was given all of this position's state, unless it has failed since.
        const Host* keeper = nullptr;
    };
    struct Castoff {
        Host* host;
        unsigned position;
        uint64_t audits;  // So far, when it left.
    };

    unsigned failures() const;
    bool is_filled() const;
    Host& find_spare(unsigned position);
    bool is_out_of_date(Host& host) const;
    void fill_posts();
    bool try_once(const Interference& interference);
    void accept_state();
    void audit();

    std::vector<Post> posts_;
    std::vector<Castoff> castoffs_;
    ftc::Epoch epoch_ = 0;
    ftc::Epoch accepted_epoch_ = 0;
    uint64_t audits_ = 0;
    bool accepts_loss_ = true;
    std::set<unsigned> lost_;
};

}  // namespace pawl::sim::chain
