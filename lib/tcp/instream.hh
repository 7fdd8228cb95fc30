#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lib/base/byte_queue.hh"

namespace pawl::tcp {

// Puts a client's bytes in order. For those that stand between it and a kernel: all that gets
// only what comes out of this agrees, whatever the client repeats, overlaps or changes.
class Reassembly {
  public:
    struct Range {
        uint64_t start;
        uint64_t end;
    };

    // `next` is the first position that is missing. Appends what now follows it to `out`.
    void add(uint64_t position, Slice data, uint64_t next, std::vector<Slice>& out);
    bool has_gap() const { return !islands_.empty(); }
    // What lies beyond the gap, the latest arrival first (RFC 2018 4).
    std::vector<Range> islands(size_t most) const;

  private:
    void keep(uint64_t position, Slice data);

    std::map<uint64_t, ByteQueue> islands_;
    uint64_t latest_ = 0;
};

// Delivers an instream to the kernel, within its window, and again if the kernel drops some.
class Courier {
  public:
    struct Piece {
        uint64_t position;
        Slice data;
        bool fin;
    };

    void append(Slice data) { unsent_.append(std::move(data)); }
    void finish() { has_fin_ = true; }
    std::optional<Piece> next_piece();
    void acknowledge(uint64_t position, uint32_t window);
    // Starts again from what the kernel has acknowledged.
    void rewind();
    // A kernel takes a RST only at the very next position. Calls `visit` with each that it may be.
    void each_reset_position(auto visit) const {
        visit(sent());
        if (acked_ != sent()) visit(acked_);
    }

    uint64_t sent() const { return acked_ + in_flight_.size() + (fin_ == Fin::sent); }
    uint64_t acked() const { return acked_; }
    uint64_t edge() const { return edge_; }
    size_t queued() const { return in_flight_.size() + unsent_.size(); }
    bool is_done() const { return queued() == 0 && (!has_fin_ || fin_ == Fin::acked); }

  private:
    enum class Fin : uint8_t { unsent, sent, acked };

    ByteQueue in_flight_;
    ByteQueue unsent_;
    uint64_t acked_ = 0;
    uint64_t edge_ = 0;
    bool has_fin_ = false;
    Fin fin_ = Fin::unsent;
};

}  // namespace pawl::tcp
