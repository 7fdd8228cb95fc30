// libFuzzer's entry points. It leaves alone the flags that start with two dashes.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <csignal>
#include <ctime>
#include <filesystem>
#include <fstream>

#include "tests/fuzz/harness.hh"

namespace {

using namespace pawl::fuzz;

const Harness* chosen = nullptr;

std::optional<std::string> option(std::span<char*> words, std::string_view prefix) {
    for (const std::string_view word : words) {
        if (word.starts_with(prefix)) return std::string(word.substr(prefix.size()));
    }
    return std::nullopt;
}

void write_seeds(const std::filesystem::path& directory) {
    std::filesystem::create_directories(directory);
    size_t number = 0;
    for (const std::string& seed : chosen->seeds()) {
        std::ofstream(directory / fmt::format("seed-{}", number++), std::ios::binary) << seed;
    }
}

// libFuzzer's own limit is by the wall clock, which proves nothing on a busy machine. On SIGUSR1
// it prints its totals and ends.
void stop_after_cpu_time(time_t seconds) {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGUSR1;
    const itimerspec limit{{}, {seconds, 0}};
    timer_t timer = nullptr;
    if (timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) != 0 ||
        timer_settime(timer, 0, &limit, nullptr) != 0) {
        throw std::system_error(errno, std::generic_category(), "no timer for --cpu");
    }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
    const std::span<char*> words(*argv, *argc);
    if (option(words, "--list")) {
        for (const Harness& harness : harnesses()) fmt::print("{}\n", harness.name);
        std::exit(EXIT_SUCCESS);
    }
    chosen = find_harness(option(words, "--harness=").value_or(""));
    if (chosen == nullptr) {
        fmt::print(stderr, "pawl-fuzz: give --harness=NAME, with a name that --list prints\n");
        std::exit(EXIT_FAILURE);
    }
    GTEST_FLAG_SET(break_on_failure, true);  // The unit tests' fixtures make checks of their own.
    std::signal(SIGTRAP, [](int) { std::abort(); });
    if (const auto directory = option(words, "--seeds=")) write_seeds(*directory);
    if (const auto seconds = option(words, "--cpu=")) stop_after_cpu_time(std::stol(*seconds));
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string failure = failure_of(*chosen, {data, size});
    if (failure.empty()) return 0;
    fmt::print(stderr, "ERROR: {}: {}\n", chosen->name, failure);
    std::abort();
}
