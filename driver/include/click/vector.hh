#pragma once

#include <vector>

// Click's vector differs from the standard one in that its size is an `int`.
template <typename T>
class Vector : public std::vector<T> {
  public:
    using std::vector<T>::vector;

    int size() const { return static_cast<int>(std::vector<T>::size()); }
    void push_front(const T& value) { this->insert(this->begin(), value); }
    void pop_front() { this->erase(this->begin()); }
};
