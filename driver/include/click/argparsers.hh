#pragma once
// The parsers that Args applies to single arguments. Include <click/args.hh> to get them.

#include <click/confparse.hh>
#include <click/error.hh>
#include <click/etheraddress.hh>
#include <click/ipaddress.hh>
#include <click/timestamp.hh>

#include <limits>

class Element;

// Whose argument is being parsed, and where complaints go.
class ArgContext {
  public:
    ArgContext(ErrorHandler* errh = nullptr) : errh_(errh) {}
    ArgContext(const Element* context, ErrorHandler* errh = nullptr)
        : context_(context), errh_(errh) {}

    const Element* context() const { return context_; }
    ErrorHandler* errh() const { return errh_; }
    void error(const char* format, ...) const;  // Prefixed with the keyword being read.

  protected:
    const Element* context_ = nullptr;
    ErrorHandler* errh_;
    const char* keyword_ = nullptr;
    mutable bool complained_ = false;
};

// The argument as written, quotes included.
struct AnyArg {
    static bool parse(const String& text, String& result, const ArgContext& = {}) {
        result = text;
        return true;
    }
};

// The argument, unquoted.
struct StringArg {
    static bool parse(const String& text, String& result, const ArgContext& = {});
};

// One word, unquoted.
struct WordArg {
    static bool parse(const String& text, String& result, const ArgContext& = {});
};

// A string in which a leading ~ is a home directory.
struct FilenameArg {
    static bool parse(const String& text, String& result, const ArgContext& = {});
};

struct BoolArg {
    static bool parse(const String& text, bool& result, const ArgContext& = {});
    static String unparse(bool value) { return String(value); }
};

// Base 0 reads decimal, 0x hexadecimal, 0b binary and 0 octal.
class IntArg {
  public:
    explicit IntArg(int base = 0) : base_(base) {}

    template <typename T>
    bool parse(const String& text, T& result, const ArgContext& context = {}) const {
        using Limits = std::numeric_limits<T>;
        return parse_within(text, Limits::min(), Limits::max(), result, context);
    }

  protected:
    __extension__ using Wide = __int128;

    template <typename T>
    bool parse_within(const String& text, Wide low, Wide high, T& result,
                      const ArgContext& context) const {
        Wide value = 0;
        if (!parse_wide(text, low, high, value, context)) return false;
        result = static_cast<T>(value);
        return true;
    }

  private:
    bool parse_wide(const String& text, Wide low, Wide high, Wide& result,
                    const ArgContext& context) const;

    int base_;
};

class BoundedIntArg : private IntArg {
  public:
    template <typename T>
    BoundedIntArg(T low, T high, int base = 0) : IntArg(base), low_(low), high_(high) {}

    template <typename T>
    bool parse(const String& text, T& result, const ArgContext& context = {}) const {
        const Wide low = std::numeric_limits<T>::min();
        const Wide high = std::numeric_limits<T>::max();
        return parse_within(text, low_ > low ? low_ : low, high_ < high ? high_ : high, result,
                            context);
    }

  private:
    Wide low_, high_;
};

struct DoubleArg {
    static bool parse(const String& text, double& result, const ArgContext& = {});
};

// A time such as "1.5", "20ms" or "2 min".
class TimestampArg {
  public:
    explicit TimestampArg(bool is_signed = false) : is_signed_(is_signed) {}
    bool parse(const String& text, Timestamp& result, const ArgContext& = {}) const;

  private:
    bool is_signed_;
};

// A time, as a count of 10^-digits seconds: SecondsArg(3) gives milliseconds.
class SecondsArg {
  public:
    explicit SecondsArg(int digits = 0) : digits_(digits) {}
    bool parse(const String& text, uint32_t& result, const ArgContext& = {}) const;
    bool parse(const String& text, double& result, const ArgContext& = {}) const;

  private:
    int digits_;
};

struct IPAddressArg {
    static bool parse(const String& text, IPAddress& result, const ArgContext& = {});
    static bool parse(const String& text, struct in_addr& result, const ArgContext& = {});
};

// ADDRESS/BITS or ADDRESS/MASK. The address keeps its host bits.
class IPPrefixArg {
  public:
    explicit IPPrefixArg(bool allow_bare_address = false) : allow_bare_(allow_bare_address) {}
    bool parse(const String& text, IPAddress& address, IPAddress& mask,
               const ArgContext& = {}) const;

  private:
    bool allow_bare_;
};

struct EtherAddressArg {
    static bool parse(const String& text, EtherAddress& result, const ArgContext& = {});
};

struct ElementArg {
    static bool parse(const String& text, Element*& result, const ArgContext& context);
};

// The name of an element whose cast(type) succeeds.
class ElementCastArg {
  public:
    explicit ElementCastArg(const char* type) : type_(type) {}

    template <typename T>
    bool parse(const String& text, T*& result, const ArgContext& context) const {
        void* found = find(text, context);
        if (found) result = static_cast<T*>(found);
        return found != nullptr;
    }

  private:
    void* find(const String& text, const ArgContext& context) const;

    const char* type_;
};

// The parser that Args uses for a variable of type T when it is given none.
template <typename T>
struct DefaultArg;
template <typename T>
requires std::is_integral_v<T>
struct DefaultArg<T> : IntArg {
};
template <>
struct DefaultArg<bool> : BoolArg {};
template <>
struct DefaultArg<double> : DoubleArg {};
template <>
struct DefaultArg<String> : StringArg {};
template <>
struct DefaultArg<Timestamp> : TimestampArg {};
template <>
struct DefaultArg<IPAddress> : IPAddressArg {};
template <>
struct DefaultArg<struct in_addr> : IPAddressArg {};
template <>
struct DefaultArg<EtherAddress> : EtherAddressArg {};
template <>
struct DefaultArg<Element*> : ElementArg {};
