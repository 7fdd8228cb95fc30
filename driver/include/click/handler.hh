#pragma once

#include <click/string.hh>

class Element;
class ErrorHandler;
class Handler;

using ReadHandlerCallback = String (*)(Element* element, void* user_data);
using WriteHandlerCallback = int (*)(const String& data, Element* element, void* user_data,
                                     ErrorHandler* errh);
// `operation` is f_read or f_write. A read finds its parameter in `data`, and replaces it.
using HandlerCallback = int (*)(int operation, String& data, Element* element,
                                const Handler* handler, ErrorHandler* errh);

// A named access point for operators. It runs while no other driver thread does.
class Handler {
  public:
    enum Flags {
        f_read = 0x1,
        f_write = 0x2,
        f_read_param = 0x4,
        f_nonexclusive = 0x20,
        f_raw = 0x40,  // No newline is added to the value.
        f_read_private = 0x80,
        f_write_private = 0x100,
        f_deprecated = 0x200,
        f_uncommon = 0x400,
        f_calm = 0x800,
        f_expensive = 0x1000,
        f_button = 0x2000,
        f_checkbox = 0x4000,

        h_read = f_read,
        h_write = f_write,
        h_read_param = f_read_param,
        h_raw = f_raw,
        h_calm = f_calm,
        h_button = f_button,
        h_checkbox = f_checkbox,
        OP_READ = f_read,
        OP_WRITE = f_write,
    };

    const String& name() const { return name_; }
    uint32_t flags() const { return flags_; }
    bool readable() const { return (flags_ & f_read) != 0; }
    bool writable() const { return (flags_ & f_write) != 0; }
    bool read_param() const { return (flags_ & f_read_param) != 0; }
    bool read_visible() const { return readable() && (flags_ & f_read_private) == 0; }
    bool write_visible() const { return writable() && (flags_ & f_write_private) == 0; }
    bool raw() const { return (flags_ & f_raw) != 0; }
    void* read_user_data() const { return read_data_; }
    void* write_user_data() const { return write_data_; }

    String call_read(Element* element, ErrorHandler* errh = nullptr) const {
        return call_read(element, String(), errh);
    }
    String call_read(Element* element, const String& parameter, ErrorHandler* errh) const;
    int call_write(const String& data, Element* element, ErrorHandler* errh) const;

  private:
    friend class Element;

    String name_;
    uint32_t flags_ = 0;
    ReadHandlerCallback read_ = nullptr;
    WriteHandlerCallback write_ = nullptr;
    HandlerCallback combined_ = nullptr;  // Serves an operation that has no callback of its own.
    void* read_data_ = nullptr;
    void* write_data_ = nullptr;
};
