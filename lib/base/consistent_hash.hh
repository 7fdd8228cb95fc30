#pragma once

#include <optional>

#include "lib/base/hash.hh"

namespace pawl {

// Picks one of a set of members for a key, by rendezvous hashing: the member whose hash with the
// key is highest. Members get equal shares, their order does not matter, and when one joins or
// leaves only its own keys move. There is no table to build or to keep in step; a pick costs one
// hash for each member.
template <class Member>
class ConsistentHash {
  public:
    explicit ConsistentHash(Bytes key, uint64_t seed = 0) : key_(fast_hash(key, seed)) {}

    // Every machine must give a member the same name.
    void offer(const Member& member, Bytes name) {
        const uint64_t score = fast_hash(name, key_);
        if (pick_ && score <= best_score_) return;
        best_score_ = score;
        pick_ = member;
    }
    // Nothing if no member was offered.
    const std::optional<Member>& pick() const { return pick_; }

  private:
    uint64_t key_;
    uint64_t best_score_ = 0;
    std::optional<Member> pick_;
};

}  // namespace pawl
