#include "lib/base/slice.hh"

#include <algorithm>
#include <new>
#include <vector>

namespace pawl {
namespace {

// Frame-sized buffers are recycled: malloc would hand them back to the kernel, and every reuse
// would then cost seventeen page faults.
constexpr size_t large_capacity = size_t{66} * 1024;
constexpr size_t max_spares = 512;

class Spares {
  public:
    Spares() { spares_.reserve(max_spares); }
    ~Spares() {
        for (void* memory : spares_) ::operator delete(memory);
    }

    void* take(size_t size) {
        if (spares_.empty()) return ::operator new(size);
        void* memory = spares_.back();
        spares_.pop_back();
        return memory;
    }
    void give(void* memory) {
        if (spares_.size() == max_spares) return ::operator delete(memory);
        spares_.push_back(memory);
    }

  private:
    std::vector<void*> spares_;
};

thread_local Spares spares;

}  // namespace

Slice Slice::allocate(size_t size, size_t capacity) {
    capacity = std::max(size, capacity);
    const bool large = capacity > large_capacity / 2 && capacity <= large_capacity;
    if (large) capacity = large_capacity;
    const size_t total = sizeof(Block) + capacity;
    void* memory = large ? spares.take(total) : ::operator new(total);

    Slice slice;
    slice.block_ = new (memory) Block{.capacity = capacity, .used = size};
    slice.data_ = slice.block_->storage();
    slice.size_ = size;
    return slice;
}

Slice Slice::copy_of(Bytes bytes, size_t capacity) {
    Slice slice = allocate(bytes.size(), capacity);
    std::copy(bytes.begin(), bytes.end(), slice.writable().begin());
    return slice;
}

Slice Slice::borrow(Bytes bytes, size_t pinned, Release release, void* owner) {
    Slice slice;
    slice.block_ = new (::operator new(sizeof(Block)))
        Block{.capacity = pinned, .release = release, .owner = owner};
    slice.data_ = bytes.data();
    slice.size_ = bytes.size();
    return slice;
}

bool Slice::extend(Bytes more) {
    if (block_ == nullptr || block_->release != nullptr) return false;
    uint8_t* spare = block_->storage() + block_->used;
    if (data_ + size_ != spare || more.size() > block_->capacity - block_->used) return false;
    std::copy(more.begin(), more.end(), spare);
    block_->used += more.size();
    size_ += more.size();
    return true;
}

void Slice::unreference(Block* block) {
    if (--block->references != 0) return;
    if (block->release != nullptr) {
        block->release(block->owner);
    } else if (block->capacity == large_capacity) {
        return spares.give(block);
    }
    ::operator delete(block);
}

}  // namespace pawl
