#include <click/config.h>
#include <click/element.hh>
#include <click/error.hh>

#include <cstdio>

// Declares `result`, formatted from the enclosing function's variable arguments.
#define PAWL_FORMAT_ARGUMENTS(result, format)                  \
    va_list arguments;                                         \
    va_start(arguments, format);                               \
    String result = ErrorHandler::vxformat(format, arguments); \
    va_end(arguments)

namespace {

class StandardError final : public ErrorHandler {
    void emit(Severity, const String& text) override {
        // One write, so that lines from different threads stay whole.
        const String line = text && text.back() == '\n' ? text : text + '\n';
        std::fwrite(line.data(), 1, line.length(), stderr);
    }
};

template <typename T>
std::string print(const std::string& conversion, T value) {
    std::string text(std::max(std::snprintf(nullptr, 0, conversion.c_str(), value), 0), '\0');
    std::snprintf(text.data(), text.size() + 1, conversion.c_str(), value);
    return text;
}

// Formats the conversion that `rest` starts with (the % is gone), and moves `rest` past it.
std::string convert(std::string_view& rest, va_list* arguments) {
    if (constexpr std::string_view tag = "p{element}"; rest.starts_with(tag)) {
        rest.remove_prefix(tag.size());
        const Element* element = va_arg(*arguments, const Element*);
        return element ? element->declaration().str() : "(null)";
    }
    std::string conversion = "%";
    for (; !rest.empty() && std::strchr("#0123456789-+ .*hlzjt", rest[0]); rest.remove_prefix(1)) {
        if (rest[0] != '*') {
            conversion += rest[0];
        } else {
            conversion += std::to_string(va_arg(*arguments, int));
        }
    }
    if (rest.empty()) return conversion;
    const char type = rest[0];
    rest.remove_prefix(1);
    const bool wide = conversion.find_first_of("lzjt") != std::string::npos;
    conversion += type;
    if (type == '<' || type == '>' || type == ',') return "'";
    if (type == 's' || type == 'p') return print(conversion, va_arg(*arguments, const char*));
    if (std::strchr("eEfFgG", type)) return print(conversion, va_arg(*arguments, double));
    if (!std::strchr("cdiouxX", type)) return {type};
    if (conversion.find("ll") != std::string::npos) {
        return print(conversion, va_arg(*arguments, long long));
    }
    if (wide) return print(conversion, va_arg(*arguments, long));
    return print(conversion, va_arg(*arguments, int));
}

}  // namespace

ErrorHandler* ErrorHandler::default_handler() {
    static StandardError handler;
    return &handler;
}

ErrorHandler* ErrorHandler::silent_handler() {
    static SilentErrorHandler handler;
    return &handler;
}

String ErrorHandler::vxformat(const char* format, va_list arguments) {
    va_list remaining;
    va_copy(remaining, arguments);
    std::string text;
    for (std::string_view rest = format; !rest.empty();) {
        const char c = rest[0];
        rest.remove_prefix(1);
        text += c == '%' ? convert(rest, &remaining) : std::string{c};
    }
    va_end(remaining);
    return text;
}

void ErrorHandler::report(Severity severity, const String& text) {
    if (severity == Severity::error) __atomic_add_fetch(&errors_, 1, __ATOMIC_RELAXED);
    emit(severity, text);
}

String ErrorHandler::xformat(const char* format, ...) {
    PAWL_FORMAT_ARGUMENTS(text, format);
    return text;
}

void ErrorHandler::message(const char* format, ...) {
    PAWL_FORMAT_ARGUMENTS(text, format);
    report(Severity::message, text);
}

int ErrorHandler::warning(const char* format, ...) {
    PAWL_FORMAT_ARGUMENTS(text, format);
    report(Severity::warning, "warning: " + text);
    return -EINVAL;
}

int ErrorHandler::error(const char* format, ...) {
    PAWL_FORMAT_ARGUMENTS(text, format);
    report(Severity::error, text);
    return -EINVAL;
}

void ArgContext::error(const char* format, ...) const {
    PAWL_FORMAT_ARGUMENTS(text, format);
    complained_ = true;
    if (!errh_) return;
    errh_->report(ErrorHandler::Severity::error, keyword_ ? keyword_ + (": " + text) : text);
}

void click_chatter(const char* format, ...) {
    PAWL_FORMAT_ARGUMENTS(text, format);
    ErrorHandler::default_handler()->report(ErrorHandler::Severity::message, text);
}
