#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace pawl {

// A contiguous queue. Unlike std::deque it holds almost no memory while empty, which is what
// keeps an idle connection small.
template <class T>
class Fifo {
  public:
    bool empty() const { return items_.empty(); }
    size_t size() const { return items_.size() - head_; }

    T* begin() { return items_.data() + head_; }
    T* end() { return items_.data() + items_.size(); }
    const T* begin() const { return items_.data() + head_; }
    const T* end() const { return items_.data() + items_.size(); }
    T& operator[](size_t index) { return begin()[index]; }
    const T& operator[](size_t index) const { return begin()[index]; }
    T& front() { return *begin(); }
    const T& front() const { return *begin(); }
    T& back() { return items_.back(); }
    const T& back() const { return items_.back(); }

    void push_back(T item) { items_.push_back(std::move(item)); }
    void insert(size_t index, T item) { items_.insert(position(index), std::move(item)); }

    T pop_front() {
        T item = std::move(front());
        ++head_;
        if (head_ == items_.size()) {
            clear();
        } else if (head_ >= 16 && head_ >= size()) {
            items_.erase(items_.begin(), position(0));
            head_ = 0;
        }
        return item;
    }

    // Keeps the first `count` items.
    void truncate(size_t count) {
        if (count == 0) return clear();
        items_.erase(position(count), items_.end());
    }

    void clear() {
        if (items_.capacity() > kept_capacity) items_ = std::vector<T>();
        items_.clear();
        head_ = 0;
    }

  private:
    static constexpr size_t kept_capacity = 1;  // Requests and replies come one at a time.

    auto position(size_t index) {
        return items_.begin() + static_cast<std::ptrdiff_t>(head_ + index);
    }

    std::vector<T> items_;
    size_t head_ = 0;
};

}  // namespace pawl
