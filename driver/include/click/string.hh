#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

// Click's string: any bytes, with `int` positions and -1 for "not found".
class String {
  public:
    using const_iterator = const char*;
    using iterator = const char*;

    String() = default;
    String(const char* text) : text_(text ? text : "") {}
    String(const char* bytes, int size) : text_(bytes, size < 0 ? std::strlen(bytes) : size) {}
    String(const unsigned char* bytes, int size)
        : String(reinterpret_cast<const char*>(bytes), size) {}
    String(const char* first, const char* last) : text_(first, first < last ? last : first) {}
    explicit String(bool value) : text_(value ? "true" : "false") {}
    explicit String(char c) : text_(1, c) {}
    explicit String(double value);
    template <typename T>
    requires std::is_integral_v<T>
    explicit String(T value) : text_(std::to_string(value)) {}

    // The next two are not in Click: code for all hosts uses data() and length().
    String(std::string text) : text_(std::move(text)) {}
    const std::string& str() const { return text_; }

    static String make_empty() { return {}; }
    static String make_stable(const char* bytes, int size = -1) { return {bytes, size}; }

    const char* data() const { return text_.data(); }
    const char* c_str() const { return text_.c_str(); }
    int length() const { return static_cast<int>(text_.size()); }
    bool empty() const { return text_.empty(); }
    const char* begin() const { return data(); }
    const char* end() const { return data() + length(); }
    char operator[](int i) const { return text_[i]; }
    char front() const { return text_.front(); }
    char back() const { return text_.back(); }

    // Tests for "not empty" wherever a bool is wanted, without ever becoming a number.
    using unspecified_bool_type = int (String::*)() const;
    operator unspecified_bool_type() const { return empty() ? nullptr : &String::length; }

    // A negative position counts from the end; a negative size leaves that many bytes off it.
    String substring(int position, int size) const;
    String substring(int position) const { return substring(position, length()); }
    String substring(const char* first, const char* last) const { return {first, last}; }
    String trim_space() const;  // Trims the end only.
    String lower() const;
    String upper() const;

    int find_left(char c, int from = 0) const { return static_cast<int>(text_.find(c, from)); }
    int find_left(const String& part, int from = 0) const {
        return static_cast<int>(text_.find(part.text_, from));
    }
    int find_right(char c, int from = INT32_MAX) const {
        return from < 0 ? -1 : static_cast<int>(text_.rfind(c, from));
    }
    bool starts_with(const String& prefix) const { return text_.starts_with(prefix.text_); }
    bool equals(const char* bytes, int size) const { return text_ == String(bytes, size).text_; }
    int compare(const String& other) const { return text_.compare(other.text_); }

    void append(const char* bytes, int size) { *this += String(bytes, size); }
    String& operator+=(const String& more) {
        text_ += more.text_;
        return *this;
    }
    String& operator+=(char c) {
        text_ += c;
        return *this;
    }

    friend bool operator==(const String& a, const String& b) { return a.text_ == b.text_; }
    friend bool operator==(const String& a, const char* b) { return a.text_ == b; }
    friend bool operator<(const String& a, const String& b) { return a.text_ < b.text_; }
    friend String operator+(const String& a, const String& b) { return a.text_ + b.text_; }
    friend String operator+(const String& a, const char* b) { return a.text_ + b; }
    friend String operator+(const char* a, const String& b) { return a + b.text_; }
    friend String operator+(const String& a, char b) { return a.text_ + b; }

  private:
    std::string text_;
};
