#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace pawl::sim::chain {

// The checker. It knows nothing of logs, stamps or partitions: only what each transaction touched,
// which packets left the chain, and what the tables hold after each recovery.
class Ledger {
  public:
    using Id = uint32_t;  // Of a transaction, from 1.
    using Key = uint32_t;

    struct Access {
        enum class Kind : uint8_t { read, put, erase };

        Kind kind;
        Key key;
        Id found;  // The writer that the record named, or 0 for a miss.
    };
    struct Mapping {
        uint32_t host;
        uint16_t port;
    };
    struct Transaction {
        unsigned middlebox = 0;
        uint64_t epoch = 0;
        int64_t time = 0;
        Id previous = 0;  // The same packet's, at the middlebox before.
        std::vector<Access> accesses{};
        std::optional<Mapping> mapping{};  // The one that the NAT applied.

        bool writes() const;
    };
    // What one middlebox holds.
    struct State {
        std::set<Id> receipts;  // Every transaction that writes leaves one.
        std::map<Key, Id> records;
        std::map<uint32_t, uint16_t> ports;  // The NAT's, by host.
    };

    Id next_id() const { return static_cast<Id>(entries_.size() + 1); }
    void commit(Transaction transaction);
    // `last` is the packet's last transaction.
    void release(Id last);

    // The operator was told that the middlebox starts this epoch empty, and agreed.
    void write_off(unsigned middlebox, uint64_t epoch) { written_off_[middlebox] = epoch; }
    // Judges the state with which an epoch starts, or to which it has settled.
    void audit(uint64_t epoch, const std::vector<State>& states);

    void fail(const std::string& problem);
    const std::string& problem() const { return problem_; }  // The first.
    size_t lost_writes() const { return lost_writes_; }
    size_t mappings_checked() const { return mappings_checked_; }

  private:
    struct Entry : Transaction {
        std::vector<Id> causes{};
        bool is_released = false;
    };
    struct Change {
        Id author = 0;
        bool erased = true;
    };
    using Model = std::map<Key, Change>;
    // One middlebox in one epoch. A head that was wrongly given up goes on in its old one.
    struct Era {
        Model model;
        std::optional<int64_t> first_time;
        int64_t last_time = 0;
    };

    static void apply(Model& model, const Access& access, Id author);
    bool is_written_off(unsigned middlebox, uint64_t epoch) const;
    std::string describe(Id id) const;
    void check_causes(uint64_t epoch, const std::vector<State>& states);
    void check_records(unsigned middlebox, uint64_t epoch, const State& state);
    void check_ports(unsigned middlebox, const State& state);
    void check_clock(unsigned middlebox);

    std::vector<Entry> entries_;
    std::map<unsigned, std::map<uint64_t, Era>> eras_;
    std::map<unsigned, uint64_t> written_off_;
    std::string problem_;
    size_t lost_writes_ = 0;
    size_t mappings_checked_ = 0;
};

}  // namespace pawl::sim::chain
