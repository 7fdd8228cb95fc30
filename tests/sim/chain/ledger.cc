#include "tests/sim/chain/ledger.hh"

#include <fmt/core.h>

#include <algorithm>

namespace pawl::sim::chain {

bool Ledger::Transaction::writes() const {
    return std::ranges::any_of(accesses,
                               [](const Access& one) { return one.kind != Access::Kind::read; });
}

void Ledger::commit(Transaction transaction) {
    const Id id = next_id();
    Entry& entry = entries_.emplace_back(Entry{std::move(transaction)});
    Era& era = eras_[entry.middlebox][entry.epoch];
    if (entry.time < era.last_time) fail("the clock went back before " + describe(id));
    era.first_time = era.first_time.value_or(entry.time);
    era.last_time = entry.time;

    if (entry.previous != 0) entry.causes.push_back(entry.previous);
    for (const Access& access : entry.accesses) {
        const Change last = era.model[access.key];
        if (access.found != (last.erased ? 0 : last.author)) {
            fail(fmt::format("{} found the wrong record under key {}", describe(id), access.key));
        }
        if (last.author != 0 && last.author != id) entry.causes.push_back(last.author);
        apply(era.model, access, id);
    }
}

void Ledger::release(Id last) {
    for (Id id = last; id != 0; id = entries_.at(id - 1).previous) {
        entries_.at(id - 1).is_released = true;
    }
}

void Ledger::audit(uint64_t epoch, const std::vector<State>& states) {
    check_causes(epoch, states);
    for (unsigned middlebox = 0; middlebox < states.size(); ++middlebox) {
        check_records(middlebox, epoch, states[middlebox]);
        check_ports(middlebox, states[middlebox]);
        check_clock(middlebox);
    }
}

void Ledger::fail(const std::string& problem) {
    if (problem_.empty()) problem_ = problem;
}

void Ledger::apply(Model& model, const Access& access, Id author) {
    if (access.kind == Access::Kind::read) return;
    model[access.key] = {author, access.kind == Access::Kind::erase};
}

bool Ledger::is_written_off(unsigned middlebox, uint64_t epoch) const {
    const auto found = written_off_.find(middlebox);
    return found != written_off_.end() && epoch < found->second;
}

std::string Ledger::describe(Id id) const {
    const Entry& entry = entries_[id - 1];
    return fmt::format("transaction {} (middlebox {}, epoch {})", id, entry.middlebox, entry.epoch);
}

// A cause always has a lower id than its effect, so one pass follows every chain of them.
void Ledger::check_causes(uint64_t epoch, const std::vector<State>& states) {
    std::vector<Id> lost_cause(next_id(), 0);
    lost_writes_ = 0;
    for (Id id = 1; id < next_id(); ++id) {
        const Entry& entry = entries_[id - 1];
        const bool survives = states[entry.middlebox].receipts.contains(id);
        Id& lost = lost_cause[id];
        for (const Id cause : entry.causes) lost = std::max(lost, lost_cause[cause]);
        if (survives && lost != 0) {
            fail(fmt::format("{} survives, but rests on lost {}", describe(id), describe(lost)));
        }
        if (entry.writes() && !survives && !is_written_off(entry.middlebox, entry.epoch)) {
            if (entry.epoch == epoch) fail(describe(id) + " was lost with no recovery");
            lost = id;
            ++lost_writes_;
        }
        if (entry.is_released && lost != 0) {
            fail(fmt::format("a released packet rests on lost {}", describe(lost)));
        }
    }
}

// The records must be just what the surviving transactions would have made by themselves.
void Ledger::check_records(unsigned middlebox, uint64_t epoch, const State& state) {
    Model model;
    for (const Id id : state.receipts) {
        if (id >= next_id() || entries_[id - 1].middlebox != middlebox) {
            return fail(fmt::format("middlebox {} has a receipt that it never wrote", middlebox));
        }
        for (const Access& access : entries_[id - 1].accesses) apply(model, access, id);
    }
    std::map<Key, Id> expected;
    for (const auto& [key, change] : model) {
        if (!change.erased) expected[key] = change.author;
    }
    if (expected != state.records) {
        fail(fmt::format("middlebox {} has part of a transaction in epoch {}", middlebox, epoch));
    }
    eras_[middlebox][epoch].model = std::move(model);
}

void Ledger::check_ports(unsigned middlebox, const State& state) {
    std::set<uint16_t> given;
    for (const auto& [host, port] : state.ports) {
        if (!given.insert(port).second) fail(fmt::format("port {} was given twice", port));
    }
    for (const Entry& entry : entries_) {
        if (entry.middlebox != middlebox || !entry.is_released || !entry.mapping ||
            is_written_off(middlebox, entry.epoch)) {
            continue;
        }
        ++mappings_checked_;
        const auto found = state.ports.find(entry.mapping->host);
        if (found == state.ports.end() || found->second != entry.mapping->port) {
            fail(fmt::format("a released packet lost its port, {}", entry.mapping->port));
        }
    }
}

void Ledger::check_clock(unsigned middlebox) {
    int64_t latest = 0;
    for (const auto& [epoch, era] : eras_[middlebox]) {
        if (!era.first_time || is_written_off(middlebox, epoch)) continue;
        if (*era.first_time < latest) {
            fail(fmt::format("the clock of middlebox {} went back by {} us in epoch {}", middlebox,
                             latest - *era.first_time, epoch));
        }
        latest = era.last_time;
    }
}

}  // namespace pawl::sim::chain
