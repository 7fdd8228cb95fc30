#pragma once

#include "lib/state/upkeep.hh"

namespace pawl::middlebox {

struct Volume {
    uint64_t packets = 0;
    uint64_t bytes = 0;

    Volume operator+(const Volume& more) const {
        return {packets + more.packets, bytes + more.bytes};
    }
    bool operator==(const Volume&) const = default;
};

// Which variable a thread writes to. Threads with different variables seldom wait for each other.
struct Sharing {
    static constexpr unsigned max_variables = 256;

    unsigned threads = 1;  // For each variable.

    uint8_t variable_of(const state::Transaction& transaction) const {
        return transaction.thread() / threads % max_variables;
    }
};

// A count of packets and bytes. It is the sum of all the variables that were ever written, so it
// is right on a node with any number of threads.
class Totals {
  public:
    Totals() = default;
    Totals(std::string_view name, Sharing sharing)
        : variables_(name, Sharing::max_variables), sharing_(sharing) {}

    void add_packet(state::Transaction& transaction, size_t bytes) const {
        const uint8_t key = sharing_.variable_of(transaction);
        const Volume before = transaction.get(variables_, key).value_or(Volume());
        transaction.put(variables_, key, before + Volume{1, bytes});
    }
    Volume sum(state::Store& store) const;
    size_t variables(const state::Store& store) const { return store.size(variables_); }
    // Returns whether it committed.
    bool reset(state::Upkeep& upkeep) const;

  private:
    state::Table<uint8_t, Volume> variables_;
    Sharing sharing_;
};

}  // namespace pawl::middlebox
