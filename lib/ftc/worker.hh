#pragma once

#include "lib/ftc/counters.hh"
#include "lib/ftc/outbox.hh"

namespace pawl::ftc {

// A packet that has arrived over the ring.
struct Passenger {
    Ticket ticket;
    size_t size;  // It starts RingFrame::header_size bytes into the frame.
};

// One thread's part of a running node. A batch goes through it in four steps:
//
//  1. For each packet: admit() or receive(), and then transact().
//  2. settle().
//  3. For each packet: to the Buffer if it exits(), or else through outbox().seal() to the ring.
//  4. flush().
class Worker final : private state::CommitLog {
  public:
    Worker(Ring& ring, unsigned thread, state::Transaction& transaction, Counters& counters)
        : ring_(ring),
          transaction_(transaction),
          counters_(counters),
          outbox_(ring.post(), thread) {}

    const Post& post() const { return ring_.post(); }

    // The forwarder: whether a packet from this side may enter. It is an Ethernet frame, or empty
    // to stand for a bare IP packet.
    bool admit(Side side, Bytes packet, Time now);
    // Takes in the trailer, and returns the packet if there is one for this node's middlebox.
    std::optional<Passenger> receive(Bytes frame, Time now, Wire& wire);

    // Runs body(transaction), perhaps more than once, and adds to `needs` what it read or wrote.
    // Returns whether it committed. If not, the packet must be dropped.
    bool transact(Stamps& needs, Time now, auto body) {
        needs_ = &needs;
        const uint64_t wounds = transaction_.wounds();
        const state::Outcome outcome = transaction_.run(
            *ring_.head()->store(), ring_.state_time(now),
            ring_.post().shape.failures > 0 ? this : nullptr, [&] { body(transaction_); });
        counters_.wounds += transaction_.wounds() - wounds;
        return count(outcome);
    }
    // Whether a packet that has been through the middlebox may go on.
    bool pass(const Ticket& ticket, size_t size);
    bool exits(const Ticket& ticket) const { return ring_.post().has(exit_of(ticket.direction)); }

    // Shares what this batch committed, prunes, and returns the commit vector.
    Stamps settle();
    Outbox& outbox() { return outbox_; }
    // Sends what found no ride. Returns when to call it again, or `never`.
    Time flush(Time now, Wire& wire);

    void probe(Time now);
    void request(const Request& request, Wire& wire);

  private:
    std::optional<Stamp> append(Bytes writes, state::UndoLog& undo) override;
    void observe(Stamp stamp) override { ring_.head()->observe(stamp, *needs_); }
    bool count(state::Outcome outcome);

    std::optional<RingFrame> open(Bytes bytes, Time now, Wire& wire);
    bool take_item(Item item, Time now);
    bool take_log(const Log& log, Item item);
    bool take_probe(Probe probe, Time now);
    bool take_request(const Request& request);
    void send_probe(Probe probe);

    Ring& ring_;
    state::Transaction& transaction_;
    Counters& counters_;
    Outbox outbox_;
    ByteBuffer request_;

    Stamps* needs_ = nullptr;  // Of the packet in the open transaction.
    Stamps committed_;         // The most that this thread has heard of.
    Stamps pruned_for_;
    Stamps wanted_;
    bool has_replicated_ = false;
    bool must_tell_commit_ = false;
    Time next_notice_{};
};

}  // namespace pawl::ftc
