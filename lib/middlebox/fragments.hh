#pragma once

#include <string>

#include "lib/net/ip_view.hh"
#include "lib/state/upkeep.hh"

namespace pawl::middlebox {

struct FragmentLimits {
    size_t datagrams = 32768;     // Of which some fragments, but not all, have been seen.
    size_t held_bytes = 4 << 20;  // In fragments that wait for their first.
    uint32_t timeout = 10;        // Seconds from a datagram's earliest fragment.
};

// In fragments, and of this node only.
struct FragmentCounters {
    std::atomic<uint64_t> held = 0;       // Came before their first.
    std::atomic<uint64_t> expired = 0;    // Were held, and the first never came.
    std::atomic<uint64_t> invalid = 0;    // Tiny, overlapping the first, or of an impossible size.
    std::atomic<uint64_t> overflows = 0;  // Dropped at a limit.
};

// The part of Fragments that does not depend on the verdict's type.
class FragmentLedger {
  public:
    FragmentCounters& counters() { return counters_; }
    size_t datagrams(const state::Store& store) const { return store.size(datagrams_); }
    void sweep(state::Upkeep& upkeep);

  protected:
    using AnyVerdict = std::array<uint8_t, 40>;

    struct Key {
        IpAddress source;
        IpAddress destination;
        uint32_t id = 0;
        uint8_t version = 0;
        uint8_t protocol = 0;
        uint8_t side = 0;
        uint8_t piece = 0;  // Only in the table of pieces.
    };
    enum class Status : uint8_t { waiting, passed, denied };
    struct Datagram {
        uint32_t deadline = 0;
        // The sums of end - begin and of end² - begin² over the fragments seen. They reach size and
        // size² when the fragments tile the datagram, and a duplicate cannot stand in for a gap.
        uint32_t covered = 0;
        uint32_t covered_squares = 0;
        uint16_t size = 0;  // Known from the last fragment.
        // Where the first fragment ends; while waiting, where the lowest held one begins.
        uint16_t boundary = 0;
        uint16_t held_fragments = 0;
        uint8_t held_pieces = 0;
        Status status = Status::waiting;
        AnyVerdict verdict{};
    };
    // A fragment, and the record of its datagram.
    struct Arrival {
        Key key;
        uint32_t begin = 0;
        uint32_t end = 0;
        bool is_last = false;
        bool is_known = false;
        Datagram datagram{};
    };

    void name_tables(const std::string& name, const FragmentLimits& limits);
    // Nothing if the fragment is refused whatever the verdict.
    std::optional<Arrival> admit(state::Transaction& transaction, const IpView& ip, uint8_t side);
    void hold(state::Transaction& transaction, Arrival& arrival, Bytes packet);
    void record(state::Transaction& transaction, Arrival& arrival);
    size_t held_size(state::Transaction& transaction, Key key, size_t piece) const;
    // Copies the held fragment that starts at `piece`, and returns where the next one starts.
    size_t copy_held(state::Transaction& transaction, Key key, size_t piece,
                     MutableBytes out) const;
    void erase_held(state::Transaction& transaction, Key key, Datagram& datagram) const;

  private:
    struct Piece {
        uint16_t packet_size = 0;
        std::array<uint8_t, 510> bytes{};
    };

    void expire(state::Transaction& transaction, const Key& key, Datagram datagram);

    state::Table<Key, Datagram> datagrams_;
    state::Table<Key, Piece> pieces_;
    state::Sweeper<Key, Datagram> sweeper_;
    uint32_t timeout_ = 0;
    FragmentCounters counters_;
};

// Lets a middlebox treat all fragments of an IPv4 or IPv6 datagram as it treats the first, which
// alone has the ports, in whatever order they come. Nothing is reassembled. A datagram is
// forgotten as soon as all of it has been seen. Elements use it through FTCFragments.
template <state::Plain Verdict>
class Fragments : public FragmentLedger {
    static_assert(sizeof(Verdict) <= sizeof(AnyVerdict));

  public:
    // Before any other use.
    void configure(const std::string& table_name, const FragmentLimits& limits = {}) {
        name_tables(table_name, limits);
    }

    // Takes a packet that is_fragment(), and returns its datagram's verdict. Nothing means that
    // the caller drops it: it is denied, invalid, or has been copied to wait for the first.
    // Fragments from different sides, such as an element's inputs, never mix.
    //
    // judge() -> std::optional<Verdict> is called for a first fragment, which has at least the
    // fixed part of its TCP, UDP or ICMP header. It may rewrite the packet. If it gives a verdict,
    // release(verdict, size, fill) is called for each fragment that was waiting, and there
    // fill(MutableBytes) copies that IP packet into `size` bytes.
    std::optional<Verdict> handle(state::Transaction& transaction, const IpView& ip, uint8_t side,
                                  auto judge, auto release) {
        std::optional<Arrival> arrival = admit(transaction, ip, side);
        if (!arrival) return std::nullopt;
        Datagram& datagram = arrival->datagram;
        if (arrival->begin == 0) {
            const std::optional<Verdict> verdict = judge();
            datagram.status = verdict ? Status::passed : Status::denied;
            if (verdict) {
                std::ranges::copy(state::bytes_of(*verdict), datagram.verdict.begin());
                release_held(transaction, *arrival, *verdict, release);
            }
            erase_held(transaction, arrival->key, datagram);
        } else if (datagram.status == Status::waiting) {
            hold(transaction, *arrival, ip.packet);
            return std::nullopt;
        }
        record(transaction, *arrival);
        if (datagram.status != Status::passed) return std::nullopt;
        return state::from_bytes<Verdict>(datagram.verdict);
    }

  private:
    void release_held(state::Transaction& transaction, const Arrival& first, const Verdict& verdict,
                      auto& release) const {
        size_t piece = 0;
        for (size_t done = 0; done < first.datagram.held_fragments; ++done) {
            release(verdict, held_size(transaction, first.key, piece), [&](MutableBytes out) {
                piece = copy_held(transaction, first.key, piece, out);
            });
        }
    }
};

}  // namespace pawl::middlebox
