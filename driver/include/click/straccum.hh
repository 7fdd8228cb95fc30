#pragma once

#include <click/string.hh>

#include <utility>

// Builds a String piece by piece.
class StringAccum {
  public:
    int length() const { return text_.length(); }
    bool empty() const { return text_.empty(); }
    const char* data() const { return text_.data(); }
    const char* c_str() const { return text_.c_str(); }
    void clear() { text_ = String(); }
    void append(char c) { text_ += c; }
    void append(const char* bytes, int size) { text_.append(bytes, size); }
    String take_string() { return std::exchange(text_, String()); }

    template <typename T>
    StringAccum& operator<<(const T& value) {
        if constexpr (requires { value.unparse(); }) {
            text_ += value.unparse();
        } else if constexpr (std::is_same_v<T, unsigned char>) {
            text_ += static_cast<char>(value);
        } else {
            text_ += String(value);
        }
        return *this;
    }

  private:
    String text_;
};
