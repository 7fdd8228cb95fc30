// The fuzz targets without libFuzzer: their seeds, their findings, and a few seeded mutations.

#include <gtest/gtest.h>
#include <sys/resource.h>

#include "tests/fuzz/findings.hh"
#include "tests/fuzz/harness.hh"
#include "tests/sim/environment.hh"
#include "tests/sim/random.hh"

namespace pawl::fuzz {

void PrintTo(const Harness& harness, std::ostream* out) {
    *out << harness.name;
}

namespace {

std::string mutated(const Seeds& seeds, sim::Random& random) {
    const auto any_seed = [&] { return seeds[random.next() % seeds.size()]; };
    const std::string ending = random.percent(20) ? any_seed() : "\1";
    std::string input = any_seed() + ending;
    for (int left = random.pick({1, 2, 4}); left > 0 && !input.empty(); --left) {
        const size_t at = random.next() % input.size();
        const auto byte =
            static_cast<char>(random.percent(70) ? random.next() : random.pick({0, 127, 128, 255}));
        if (random.percent(70)) {
            input[at] = byte;
        } else if (random.percent(50)) {
            input.insert(at, random.between(1, 8), byte);
        } else {
            input.erase(at, random.between(1, 8));
        }
    }
    return input;
}

long peak_mebibytes() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

class Fuzz : public testing::TestWithParam<Harness> {
  protected:
    static void expect_no_failure(const std::string& input) {
        SCOPED_TRACE("the input is " + to_hex(as_bytes(input)));
        EXPECT_EQ(failure_of(GetParam(), as_bytes(input)), "");
    }
};

INSTANTIATE_TEST_SUITE_P(Harness, Fuzz, testing::ValuesIn(harnesses()), [](const auto& each) {
    std::string name = each.param.name;
    std::ranges::replace(name, '.', '_');
    return name;
});

TEST_P(Fuzz, SeedsAndTheirMutationsPass) {
    const Seeds seeds = GetParam().seeds();
    ASSERT_FALSE(seeds.empty());
    for (const std::string& seed : seeds) expect_no_failure(seed);
    sim::Random random(sim::from_environment("PAWL_SEED", 1));
    for (size_t left = GetParam().mutations; left > 0 && !HasFailure(); --left) {
        expect_no_failure(mutated(seeds, random));
    }
}

TEST(FuzzFindings, StayFixed) {
    for (const Finding& finding : findings) {
        const Harness* harness = find_harness(finding.harness);
        ASSERT_NE(harness, nullptr) << finding.harness;
        const long peak = peak_mebibytes();
        EXPECT_EQ(failure_of(*harness, from_hex(finding.input)), "") << finding.what;
        EXPECT_LT(peak_mebibytes() - peak, 1024) << finding.what;
    }
}

TEST(FuzzFindings, AreReportedWhenAPropertyFails) {
    const Harness broken{"broken", [](Input& input) { require(input.flag(), "it is odd"); },
                         nullptr};
    EXPECT_EQ(failure_of(broken, as_bytes("\1")), "");
    EXPECT_EQ(failure_of(broken, {}), "this does not hold: it is odd");
}

}  // namespace
}  // namespace pawl::fuzz
