#pragma once

#include <unordered_map>

#include "lib/filter/layers.hh"
#include "lib/filter/outline.hh"

namespace pawl::filter {

// Finds the few rules of a long list that a packet could match. Each of its hash tables is keyed by
// some bits of a packet, and holds rules that fix those bits. A rule shares the table of rules that
// fix fewer bits while few have the same key there, which keeps the tables few.
class RuleIndex {
  public:
    static constexpr uint32_t none = UINT32_MAX;

    // Rules are numbered from 0, in the order in which they are added.
    void add(const Expression& pattern);

    // The lowest number for which matches(number) holds, or `none`.
    uint32_t first(const Layers& packet, auto matches) const {
        uint32_t found = none;
        for (const Table& table : tables_) {
            if (table.first_rule >= found) break;
            for (const uint32_t rule : table.candidates(packet)) {
                if (rule >= found) break;
                if (matches(rule)) found = rule;
            }
        }
        return found;
    }

    size_t tables() const { return tables_.size(); }

  private:
    struct Table {
        std::span<const uint32_t> candidates(const Layers& packet) const;
        // Nothing unless the outline fixes all of the table's bits.
        std::optional<uint64_t> key_of(const Outline& outline) const;
        bool has_room(uint64_t key, uint32_t rule) const;

        Outline key_bits;  // Their values mean nothing.
        int width = 0;     // How many they are.
        uint32_t first_rule = 0;
        // By a hash of the key. A collision only adds candidates.
        std::unordered_map<uint64_t, std::vector<uint32_t>> rules{};
    };

    Table& table_for(const Outline& outline);
    Table* widest_table(const Outline& outline, bool needs_room);

    std::vector<Table> tables_;  // In the order of their first rules.
    uint32_t count_ = 0;
};

}  // namespace pawl::filter
