#pragma once

#include "lib/ftc/plan.hh"

// The words of control requests.

namespace pawl::ftc::control {

// A refusal with a word for its cause, on which a coordinator can act.
class Failure : public Refusal {
  public:
    Failure(const char* code, const std::string& message) : Refusal(message), code_(code) {}

    const char* code() const { return code_; }

  private:
    const char* code_;
};

// What a coordinator allows a plan to do about groups of which no copy is left.
enum class Mode : uint8_t {
    start,        // Start them empty, if no node has any state.
    recover,      // Refuse.
    accept_loss,  // Start them empty.
};

std::string to_hex(const Report& report);

// Takes a request apart, from left to right. Whatever is amiss throws Failure.
class RequestReader {
  public:
    explicit RequestReader(std::string_view text) : rest_(text) {}

    std::string_view word();
    uint64_t number(uint64_t max);
    Epoch epoch();
    Mode mode();
    // All the rest: the ring's reports, and then perhaps "donors" and theirs.
    Roster roster();
    void expect_end() const;

  private:
    std::string_view rest_;
};

}  // namespace pawl::ftc::control
