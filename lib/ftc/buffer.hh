#pragma once

#include <vector>

#include "lib/ftc/stamps.hh"

namespace pawl::ftc {

// What a node knows to be committed. Stamps of different runs have nothing to do with each other.
struct Progress {
    uint64_t run = 0;  // Rises each time the node stops.
    Stamps commit;
};

// The exit of a chain. It holds each packet until all that the packet needs is committed, and
// keeps them in order, so that a RST cannot overtake the data before it.
template <class Packet>
class Buffer {
  public:
    explicit Buffer(size_t capacity) : slots_(capacity) {}

    size_t size() const { return size_; }

    // Calls release(packet) for those that may leave, and discard(packet) for those of a past run.
    void advance(const Progress& progress, auto release, auto discard) {
        if (progress.run > progress_.run) {
            while (size_ > 0) discard(pop());
            progress_ = progress;
        } else if (progress.run == progress_.run) {
            progress_.commit.raise_to(progress.commit);
        }
        while (size_ > 0 && slots_[first_].needs.within(progress_.commit)) release(pop());
    }

    enum class Verdict : uint8_t { release, held, full, stale };
    // After advance() for the packet's run. It moves from `packet` only if it holds it.
    Verdict offer(Packet& packet, const Stamps& needs, uint64_t run) {
        if (run != progress_.run) return Verdict::stale;
        if (size_ == 0 && needs.within(progress_.commit)) return Verdict::release;
        if (size_ == slots_.size()) return Verdict::full;
        slots_[wrap(first_ + size_++)] = {std::move(packet), needs};
        return Verdict::held;
    }

  private:
    struct Slot {
        Packet packet{};
        Stamps needs;
    };

    size_t wrap(size_t index) const {
        return index < slots_.size() ? index : index - slots_.size();
    }
    Packet pop() {
        Packet packet = std::move(slots_[first_].packet);
        first_ = --size_ == 0 ? 0 : wrap(first_ + 1);  // The front is the likeliest to be cached.
        return packet;
    }

    std::vector<Slot> slots_;
    size_t first_ = 0;
    size_t size_ = 0;
    Progress progress_;
};

}  // namespace pawl::ftc
