#pragma once

#include <deque>
#include <map>

#include "lib/base/archive.hh"
#include "lib/net/placement.hh"

namespace pawl::hatcp {

// One shard's knowledge of the connections that are not at home, which is the shard that their flow
// hashes to. The home always knows where each one is. A shard that one has only passed through
// remembers it for a while, for the frames that are still on their way.
class Directory {
  public:
    static constexpr size_t max_entries = 1 << 15;  // Of each kind. They are saved in one piece.

    // Travels with a connection, and orders the news of it that reaches its home.
    struct Passport {
        Flow flow;
        uint64_t ticket = 0;  // The home's number for this absence.
        uint32_t moves = 0;

        void fields(auto& archive) { archive(flow, ticket, moves); }
    };
    struct Address {
        uint16_t shard = 0;
        uint64_t receipt = 0;  // Of the letter that took it there, if we sent that.
        Passport passport{};
        Time expires = never;

        void fields(auto& archive) { archive(shard, receipt, passport, expires); }
    };

    explicit Directory(const Placement& placement) : placement_(placement) {}

    const Address* find(const Flow& flow) const;
    bool is_guest(const Flow& flow) const { return guests_.contains(flow.key()); }
    bool has_room_to_send(size_t count) const { return away_.size() + count <= max_entries; }
    bool has_room_to_host(size_t count) const { return guests_.size() + count <= max_entries; }
    size_t away() const { return away_.size(); }
    size_t guests() const { return guests_.size(); }

    // A connection leaves this shard in two steps, since its letter holds the passport.
    Passport issue(const Flow& flow);
    void depart(const Passport& passport, uint16_t to, uint64_t receipt, Time now);
    void arrive(const Passport& passport);
    // A guest has ended. Returns its passport, for the home.
    std::optional<Passport> check_out(const Flow& flow);

    // News for the home.
    void note_arrival(const Passport& passport, uint16_t at);
    void note_end(const Passport& passport);
    std::vector<Passport> guests_of(uint16_t home) const;
    // A few of the home's entries, in turn, to be checked with the shards that they name.
    std::vector<Address> next_to_check();
    void forget_shard(uint16_t shard);
    void expire(Time now);

    void fields(auto& archive) { archive(away_, guests_, passing_, tickets_, checked_); }

  private:
    using Key = Flow::Key;

    Placement placement_;
    std::map<Key, Address> away_;
    std::map<Key, Passport> guests_;
    std::deque<Key> passing_;  // Entries that expire, oldest first.
    uint64_t tickets_ = 0;
    Key checked_{};
};

}  // namespace pawl::hatcp
