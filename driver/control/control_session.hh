#pragma once

#include <click/config.h>
#include <click/element.hh>

#include <optional>

#include "driver/control/handler_call.hh"

namespace pawl::driver {

// One client's side of the ControlSocket protocol: bytes in, bytes out, and no I/O.
class ControlSession {
  public:
    static constexpr size_t max_request = 1 << 20;  // A command's line, or its data.

    ControlSession(const Router& router, bool read_only);

    void receive(std::string_view bytes) { input_ += bytes; }
    // The client will send no more. A last line without a newline still counts.
    void receive_end();

    // Serves at most one command. False if it needs more input for that.
    bool step();

    std::string& output() { return output_; }  // The caller erases what it has sent.
    bool closed() const { return closed_; }    // It will take no more input.
    bool overflowed() const { return overflowed_; }

  private:
    // A read or write whose data has yet to arrive: `size` bytes, or lines up to `terminator`.
    struct Pending {
        bool write;
        String handler;
        std::optional<size_t> size;
        String terminator;
        std::string data;
    };

    std::optional<std::string> take_line();
    bool collect(Pending& request);
    void command(const std::string& line);
    void await_data(bool write, const String& handler, const String& size);
    HandlerRef look_up(const String& name);
    void call(bool write, const String& name, const String& data);
    void check(bool write, const String& name);
    void reply(int code, const String& text);
    void overflow();

    const Router& router_;
    bool read_only_;
    std::string input_, output_;
    size_t consumed_ = 0;  // Of input_.
    std::optional<Pending> pending_;
    bool ended_ = false;
    bool closed_ = false;
    bool overflowed_ = false;
};

}  // namespace pawl::driver
