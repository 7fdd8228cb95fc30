#pragma once

#include <functional>

#include "lib/nat/settings.hh"
#include "lib/state/transaction.hh"

namespace pawl::nat {

// Finds a free source port if there is one, and says at once if there is none.
//
// The caller's own records say which ports are taken. All that is kept here is which blocks of 64
// ports a search has found full. So a range with room costs no state, and a crowded block is
// searched only once until one of its ports is released.
class PortFinder {
  public:
    using IsTaken = std::function<bool(uint16_t port)>;

    PortFinder(const std::string& name, const Settings& settings);

    // `wanted` is the flow as it would leave with its own source port. All but that port make up
    // the scope in which ports must differ. `host` is its original source address.
    std::optional<uint16_t> find(state::Transaction& transaction, const Pattern& pattern,
                                 const Flow& wanted, uint32_t host, const IsTaken& is_taken) const;
    void release(state::Transaction& transaction, const Flow& flow) const;

  private:
    static constexpr uint32_t block_size = 64;

    struct Scope {
        Scope(const Flow& any, const PortRange& range) : flow(any), high(range.high) {
            flow.source.port = range.low;
        }
        Flow flow;
        [[gnu::packed]] uint16_t high;
    };
    struct FullBlocks {
        bool has(uint32_t block) const { return (words[block / 64] >> block % 64 & 1) != 0; }
        void flip(uint32_t block) { words[block / 64] ^= uint64_t{1} << block % 64; }
        uint32_t count() const;

        std::array<uint64_t, 65536 / block_size / 64> words{};
    };

    std::optional<uint16_t> search(state::Transaction& transaction, const PortRange& range,
                                   const Flow& wanted, uint32_t start,
                                   const IsTaken& is_taken) const;

    state::Table<Scope, FullBlocks> full_;
    state::Table<uint64_t, uint32_t> turns_;  // By pattern: the next offset in sequence.
    std::vector<PortRange> ranges_;
    uint64_t secret_;
};

}  // namespace pawl::nat
