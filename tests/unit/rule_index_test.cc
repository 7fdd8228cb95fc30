#include "lib/filter/rule_index.hh"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>

#include "lib/filter/ip_pattern.hh"
#include "lib/filter/program.hh"
#include "lib/net/ip_view.hh"

namespace pawl::filter {
namespace {

// The oracle, which shares nothing with the compiler or the index.
bool holds(const Expression& pattern, const Layers& packet) {
    const auto operand_holds = [&](const Expression& one) { return holds(one, packet); };
    const std::vector<Expression>& operands = pattern.operands;
    switch (pattern.kind) {
        case Expression::Kind::negation: return !holds(operands[0], packet);
        case Expression::Kind::all: return std::ranges::all_of(operands, operand_holds);
        case Expression::Kind::any: return std::ranges::any_of(operands, operand_holds);
        case Expression::Kind::choice:
            return holds(operands[holds(operands[0], packet) ? 1 : 2], packet);
        case Expression::Kind::test: break;
    }
    const filter::Test& test = pattern.test;
    const Bytes bytes =
        std::array{packet.link, packet.network, packet.transport}[static_cast<size_t>(test.layer)];
    uint32_t word = 0;
    for (uint32_t i = 0; i < 4; ++i) {
        const uint32_t shift = 24 - 8 * i;
        if ((test.mask >> shift & 0xff) == 0) continue;
        if (test.offset + i >= bytes.size()) return test.when_short;
        word |= uint32_t{bytes[test.offset + i]} << shift & test.mask;
    }
    return test.greater ? word > test.value : word == test.value;
}

// Rules and packets from so few values that they often meet.
class Dice {
  public:
    explicit Dice(uint32_t seed) : random_(seed) {}

    uint32_t below(uint32_t limit) { return random_() % limit; }

    Expression pattern(int depth) {
        const uint32_t kind = depth == 0 ? 0 : below(12);
        if (kind < 4) return test();
        if (kind == 4) return Expression::negation(pattern(depth - 1));
        if (kind == 5) return Expression::opposite(pattern(depth - 1));
        std::vector<Expression> operands = patterns(kind == 6 ? 3 : below(5), depth - 1);
        if (kind == 6) return Expression::choice(operands[0], operands[1], operands[2]);
        return kind < 9 ? Expression::any(operands) : Expression::all(operands);
    }

    std::vector<Expression> patterns(uint32_t count, int depth) {
        std::vector<Expression> result(count);
        for (Expression& one : result) one = pattern(depth);
        return result;
    }

    std::vector<uint8_t> header() {
        std::vector<uint8_t> bytes(below(4) == 0 ? below(8) : 8);
        for (uint8_t& one : bytes) one = byte();
        return bytes;
    }

  private:
    uint8_t byte() { return std::array<uint8_t, 4>{0, 1, 0x80, 0xff}[below(4)]; }

    Expression test() {
        constexpr std::array masks = {0xff000000U, 0xffff0000U, 0xffff8000U, 0x0000ffffU,
                                      0x000000ffU, 0x00810000U, 0xf0000001U, 0xffffffffU};
        const uint32_t mask = masks[below(masks.size())];
        uint32_t value = 0;
        for (int i = 0; i < 4; ++i) value = value << 8 | byte();
        return Expression::of({.layer = static_cast<Layer>(below(3)),
                               .offset = below(3) * 2,
                               .mask = mask,
                               .value = below(8) == 0 ? value : value & mask,
                               .greater = below(4) == 0});
    }

    std::mt19937 random_;
};

TEST(RuleIndex, LongListsGiveTheFirstMatch) {
    size_t late_matches = 0;
    size_t misses = 0;
    for (uint32_t seed = 0; seed < 40; ++seed) {
        Dice dice(seed);
        std::vector<Rule> rules(10 + seed * 8);
        for (int number = 0; Rule & rule : rules) {
            rule.pattern = Expression::all(dice.patterns(4, 2));
            rule.verdict = dice.below(8) == 0 ? drop : number;
            ++number;
        }
        const Program program(rules);
        for (int round = 0; round < 200; ++round) {
            const std::array headers = {dice.header(), dice.header(), dice.header()};
            const Layers packet{headers[0], headers[1], headers[2]};
            const auto first = std::ranges::find_if(
                rules, [&](const Rule& rule) { return holds(rule.pattern, packet); });
            const int verdict = first == rules.end() ? drop : first->verdict;
            ASSERT_EQ(program.match(packet), verdict) << "seed " << seed << ", round " << round;
            late_matches += verdict > 16;
            misses += first == rules.end();
        }
    }
    EXPECT_GT(late_matches, 1000U);
    EXPECT_GT(misses, 100U);
}

struct Probe {
    Probe(uint32_t source, uint32_t destination, uint16_t port) {
        network[0] = 0x45;
        network[9] = IpView::tcp;
        store<uint32_t>(network, 12, source);
        store<uint32_t>(network, 16, destination);
        store<uint16_t>(transport, 2, port);
    }
    Layers layers() const { return {{}, network, transport}; }

    std::array<uint8_t, 20> network{};
    std::array<uint8_t, 20> transport{};
};

std::string dotted(uint32_t address) {
    return IpAddress::v4(address).to_string();
}

// Each of 10,000 rules must be found for its own packet, with little work.
void expect_few_trials(const std::function<std::string(uint32_t)>& text_of,
                       const std::function<Probe(uint32_t)>& probe_of) {
    constexpr uint32_t count = 10'000;
    std::vector<Expression> patterns;
    RuleIndex index;
    for (uint32_t rule = 0; rule < count; ++rule) {
        index.add(patterns.emplace_back(parse_ip_pattern(text_of(rule), Names())));
    }
    EXPECT_LE(index.tables(), 12U);
    for (uint32_t rule = 0; rule < count; rule += 7) {
        const Probe probe = probe_of(rule);
        size_t trials = 0;
        const auto matches = [&](uint32_t candidate) {
            ++trials;
            return holds(patterns[candidate], probe.layers());
        };
        ASSERT_EQ(index.first(probe.layers(), matches), rule);
        ASSERT_LE(trials, 24U) << text_of(rule);
    }
}

TEST(RuleIndex, TriesFewPrefixes) {
    expect_few_trials(
        [](uint32_t n) { return fmt::format("net {}/{}", dotted((n + 1) << 16), 16 + n % 17); },
        [](uint32_t n) { return Probe(1, (n + 1) << 16, 80); });
}

TEST(RuleIndex, TriesFewRulesThatOnlyTwoFieldsTellApart) {
    expect_few_trials(
        [](uint32_t n) { return fmt::format("src {} and dst port {}", dotted(n / 100), n % 100); },
        [](uint32_t n) { return Probe(n / 100, 1, n % 100); });
}

TEST(RuleIndex, TriesFewPortRanges) {
    expect_few_trials(
        [](uint32_t n) {
            return fmt::format("tcp dst port >= {} and tcp dst port <= {}", n * 6, n * 6 + 4);
        },
        [](uint32_t n) { return Probe(1, 2, n * 6 + n % 5); });
}

TEST(RuleIndex, BoundsItsTables) {
    RuleIndex index;
    constexpr uint32_t count = 200;
    for (uint32_t offset = 0; offset < count; ++offset) {
        index.add(Expression::of({.offset = offset, .mask = 0xff000000, .value = 0x01000000}));
    }
    EXPECT_LE(index.tables(), 65U);
    for (uint32_t offset = 0; offset < count; ++offset) {
        std::vector<uint8_t> frame(count);
        frame[offset] = 1;
        EXPECT_EQ(index.first({frame}, [&](uint32_t rule) { return frame[rule] == 1; }), offset);
    }
}

}  // namespace
}  // namespace pawl::filter
