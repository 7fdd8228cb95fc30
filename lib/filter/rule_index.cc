#include "lib/filter/rule_index.hh"

#include <algorithm>

namespace pawl::filter {
namespace {

// A packet costs a look-up in each table, and then a trial of each rule that has its key there.
constexpr size_t max_tables = 64;
constexpr size_t rules_to_a_key = 4;

uint64_t extend_key(uint64_t key, uint32_t word) {
    return (std::rotl(key, 29) ^ word) * 0x9e3779b97f4a7c15;
}

int width_of(const Outline& outline) {
    int width = 0;
    for (const Bits& bits : outline) width += std::popcount(bits.mask);
    return width;
}

// So that prefixes of 24 to 31 bits, say, can share a table.
Outline whole_bytes_of(Outline outline) {
    for (Bits& bits : outline) {
        for (uint32_t byte = 0xff; byte != 0; byte <<= 8) {
            if ((bits.mask & byte) != byte) bits.mask &= ~byte;
        }
    }
    std::erase_if(outline, [](const Bits& bits) { return bits.mask == 0; });
    return outline;
}

}  // namespace

void RuleIndex::add(const Expression& pattern) {
    for (const Outline& outline : outlines_of(pattern)) {
        Table& table = table_for(outline);
        std::vector<uint32_t>& rules = table.rules[table.key_of(outline).value_or(0)];
        if (rules.empty() || rules.back() != count_) rules.push_back(count_);
    }
    ++count_;
}

RuleIndex::Table& RuleIndex::table_for(const Outline& outline) {
    if (Table* roomy = widest_table(outline, true)) return *roomy;
    Table* crowded = widest_table(outline, false);
    if (tables_.size() < max_tables) {
        for (const Outline& bits : {whole_bytes_of(outline), outline}) {
            if (crowded != nullptr && width_of(bits) <= crowded->width) continue;
            return tables_.emplace_back(Table{bits, width_of(bits), count_});
        }
    }
    // Every outline fits a table with no key, so at most one is made past the limit.
    return crowded != nullptr ? *crowded : tables_.emplace_back(Table{{}, 0, count_});
}

RuleIndex::Table* RuleIndex::widest_table(const Outline& outline, bool needs_room) {
    Table* widest = nullptr;
    for (Table& table : tables_) {
        if (widest != nullptr && table.width <= widest->width) continue;
        const std::optional<uint64_t> key = table.key_of(outline);
        if (key && (!needs_room || table.has_room(*key, count_))) widest = &table;
    }
    return widest;
}

std::span<const uint32_t> RuleIndex::Table::candidates(const Layers& packet) const {
    uint64_t key = 0;
    for (const Bits& bits : key_bits) {
        const std::optional<uint32_t> word = packet.read(bits.layer, bits.offset, bits.mask);
        if (!word) return {};
        key = extend_key(key, *word);
    }
    const auto found = rules.find(key);
    return found == rules.end() ? std::span<const uint32_t>() : found->second;
}

std::optional<uint64_t> RuleIndex::Table::key_of(const Outline& outline) const {
    uint64_t key = 0;
    for (const Bits& bits : key_bits) {
        const auto fixed = std::ranges::find_if(outline, [&](const Bits& known) {
            return known.is_in_word_of(bits) && (known.mask & bits.mask) == bits.mask;
        });
        if (fixed == outline.end()) return std::nullopt;
        key = extend_key(key, fixed->value & bits.mask);
    }
    return key;
}

bool RuleIndex::Table::has_room(uint64_t key, uint32_t rule) const {
    const auto found = rules.find(key);
    return found == rules.end() || found->second.size() < rules_to_a_key ||
           found->second.back() == rule;
}

}  // namespace pawl::filter
