#pragma once

#include <click/string.hh>

class EtherAddress {
  public:
    EtherAddress() = default;
    explicit EtherAddress(const unsigned char* bytes) { std::memcpy(bytes_, bytes, sizeof bytes_); }

    static EtherAddress make_broadcast() {
        EtherAddress all;
        std::memset(all.bytes_, 0xFF, sizeof all.bytes_);
        return all;
    }

    unsigned char* data() { return bytes_; }
    const unsigned char* data() const { return bytes_; }
    bool is_group() const { return (bytes_[0] & 1) != 0; }
    bool is_broadcast() const { return *this == make_broadcast(); }

    String unparse() const { return unparse_dash(); }
    String unparse_dash() const;
    String unparse_colon() const;

    explicit operator bool() const { return *this != EtherAddress(); }
    bool operator==(const EtherAddress&) const = default;

  private:
    unsigned char bytes_[6] = {};
};
