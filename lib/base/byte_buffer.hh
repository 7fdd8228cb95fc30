#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "lib/base/bytes.hh"

namespace pawl {

// Bytes that are filled and cleared over and over. It keeps its memory, and unlike std::vector
// it does not zero what is about to be written.
class ByteBuffer {
  public:
    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    size_t capacity() const { return capacity_; }
    Bytes bytes() const { return {data_.get(), size_}; }

    // Returns the new bytes, uninitialised.
    MutableBytes grow(size_t count) {
        if (size_ + count > capacity_) reserve(std::max(size_ + count, 2 * capacity_));
        return {data_.get() + std::exchange(size_, size_ + count), count};
    }
    void append(Bytes more) {
        if (!more.empty()) std::memcpy(grow(more.size()).data(), more.data(), more.size());
    }
    void drop_front(size_t count) {
        size_ -= count;
        if (count > 0) std::memmove(data_.get(), data_.get() + count, size_);
    }
    void clear() { size_ = 0; }

  private:
    void reserve(size_t capacity) {
        std::unique_ptr<uint8_t[]> larger(new uint8_t[capacity]);
        std::copy_n(data_.get(), size_, larger.get());
        data_ = std::move(larger);
        capacity_ = capacity;
    }

    std::unique_ptr<uint8_t[]> data_;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

}  // namespace pawl
