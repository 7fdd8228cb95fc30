#include "elements/common/frame_buffer.hh"

#include <array>
#include <mutex>
#include <new>

namespace pawl {
namespace {

// Up to 32 MiB is kept, so that a burst does not fault its pages in anew. The rest is freed.
constexpr size_t max_spare_buffers = 512;

// A stack, since the buffer used last is the likeliest to be in the cache.
constinit struct {
    std::mutex mutex;
    std::array<uint8_t*, max_spare_buffers> buffers{};
    size_t count = 0;
} spare;

}  // namespace

FrameBuffer::Pointer FrameBuffer::take() {
    const std::lock_guard lock(spare.mutex);
    return Pointer(spare.count > 0 ? spare.buffers[--spare.count]
                                   : new (std::nothrow) uint8_t[size]);
}

void FrameBuffer::recycle(uint8_t* buffer) {
    const std::lock_guard lock(spare.mutex);
    if (spare.count < max_spare_buffers) {
        spare.buffers[spare.count++] = buffer;
    } else {
        delete[] buffer;
    }
}

void FrameBuffer::free_spares() {
    const std::lock_guard lock(spare.mutex);
    while (spare.count > 0) delete[] spare.buffers[--spare.count];
}

}  // namespace pawl
