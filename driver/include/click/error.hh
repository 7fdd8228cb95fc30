#pragma once

#include <click/string.hh>

#include <cstdarg>

// Collects messages. Formats are printf's, plus %< and %> for quotes and %p{element}.
class ErrorHandler {
  public:
    enum class Severity : uint8_t { message, warning, error };

    virtual ~ErrorHandler() = default;

    static ErrorHandler* default_handler();  // Writes to standard error.
    static ErrorHandler* silent_handler();
    static String xformat(const char* format, ...);
    static String vxformat(const char* format, va_list arguments);

    void message(const char* format, ...);
    int warning(const char* format, ...);  // Returns -EINVAL, as error() does.
    int error(const char* format, ...);
    int nerrors() const { return __atomic_load_n(&errors_, __ATOMIC_RELAXED); }

    // Not in Click: passes on text that is formatted already.
    void report(Severity severity, const String& text);

  private:
    virtual void emit(Severity severity, const String& text) = 0;

    int errors_ = 0;
};

class SilentErrorHandler : public ErrorHandler {
    void emit(Severity, const String&) override {}
};

// Puts a prefix before each message and hands it on.
class PrefixErrorHandler : public ErrorHandler {
  public:
    PrefixErrorHandler(ErrorHandler* next, String prefix)
        : next_(next), prefix_(std::move(prefix)) {}

  private:
    void emit(Severity severity, const String& text) override {
        next_->report(severity, prefix_ + text);
    }

    ErrorHandler* next_;
    String prefix_;
};
