#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace pawl {

// Buffers for the largest frames, from one pool that any thread may use. The pool lasts as long as
// the process, because packets can outlive the element that made them.
class FrameBuffer {
  public:
    // A frame of the largest IP packet, with two VLAN tags.
    static constexpr size_t max_frame_length = 14 + 2 * 4 + 65535;
    // Room to prepend headers. It also puts the IP header on a four-byte boundary.
    static constexpr size_t headroom = 62;
    static constexpr size_t size = headroom + max_frame_length;

    struct Recycler {
        void operator()(uint8_t* buffer) const { recycle(buffer); }
    };
    using Pointer = std::unique_ptr<uint8_t, Recycler>;

    // Returns `size` uninitialized bytes, or null if memory has run out.
    static Pointer take();
    static void recycle(uint8_t* buffer);
    // Empties the pool, for when no burst is to be expected.
    static void free_spares();
};

}  // namespace pawl
