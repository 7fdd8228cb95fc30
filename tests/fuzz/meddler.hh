#pragma once

#include <functional>

#include "tests/fuzz/edits.hh"
#include "tests/sim/end_host.hh"

namespace pawl::fuzz {

// Runs a simulated network, and edits what reaches some of its machines. It repairs checksums, and
// it has the key, so what it changes gets as far as a faulty peer's messages would.
class Meddler {
  public:
    // The kinds of edits: frames, then each kind of the channel's datagrams, then their envelopes.
    static constexpr uint8_t frame_kinds = 1;
    static constexpr uint8_t all_kinds = 7;
    static constexpr sim::Script brief_talk{
        .length = 1500, .largest_write = 400, .write_pause = 3ms};

    Meddler(sim::Network& network, Edits edits, const std::vector<sim::Machine*>& machines);
    // For a harness whose first byte chooses among `setups`.
    static Seeds seeds(std::initializer_list<uint8_t> setups, uint8_t kinds = all_kinds);

    // Lets it edit the datagrams of this group.
    void know(const channel::Identity& identity) { identities_.push_back(identity); }
    // Edits nothing. On a network that has begun without it, this tells it who is there.
    void listen_for(Duration duration);
    // Both also end after so many events, since a machine that has been lied to may never rest.
    void run_until(const std::function<bool()>& done, Duration patience);
    void run_for(Duration duration) {
        run_until([] { return false; }, duration);
    }

    bool has_meddled() const { return has_meddled_; }

  private:
    void meddle_with_frame(Frame& frame);
    void meddle_with_datagram(Frame& frame);
    // Decrypts in place, and returns the keys that fitted.
    channel::Cipher open(const channel::Envelope& envelope, Buffer& datagram) const;

    sim::Network& network_;
    Edits edits_;
    std::vector<std::pair<sim::Machine*, size_t>> watched_;  // With how much it has seen of each.
    std::vector<channel::Identity> identities_;
    std::set<channel::Incarnation> receivers_{channel::Cipher::anyone};
    bool has_meddled_ = false;
};

}  // namespace pawl::fuzz
