#include "driver/control/control_session.hh"

#include <algorithm>
#include <utility>

#include "driver/api/scan.hh"
#include "lib/base/text.hh"

namespace pawl::driver {
namespace {

enum Code : uint16_t {
    ok = 200,
    ok_with_warnings = 220,
    syntax_error = 500,
    unimplemented = 501,
    no_such_element = 510,
    no_such_handler = 511,
    handler_error = 520,
    too_much_data = 521,
    not_permitted = 530,
    read_error = 590,
};

constexpr char help[] =
    "READ HANDLER [PARAMETER]     answer with a handler's value\n"
    "WRITE HANDLER [VALUE]        write to a handler\n"
    "READDATA HANDLER N           READ, with N bytes to follow as the parameter\n"
    "WRITEDATA HANDLER N          WRITE, with N bytes to follow as the value\n"
    "READUNTIL HANDLER [END]      READ, with lines to follow up to the line END\n"
    "WRITEUNTIL HANDLER [END]     WRITE, with lines to follow up to the line END\n"
    "CHECKREAD HANDLER            ask whether READ is allowed\n"
    "CHECKWRITE HANDLER           ask whether WRITE is allowed\n"
    "QUIT                         hang up";

// Keeps what a handler says, for the reply.
class Transcript final : public ErrorHandler {
  public:
    String text;
    bool warned = false;

  private:
    void emit(Severity severity, const String& line) override {
        text += "\n" + line.trim_space();
        warned |= severity == Severity::warning;
    }
};

// Unlike cp_shift_spacevec(), this knows no quotes or comments: a value passes as it is.
String shift_word(String& text) {
    const char* start = std::find_if_not(text.begin(), text.end(), is_space);
    const char* end = std::find_if(start, text.end(), is_space);
    String word(start, end);
    text = String(std::find_if_not(end, text.end(), is_space), text.end());
    return word;
}

}  // namespace

ControlSession::ControlSession(const Router& router, bool read_only)
    : router_(router), read_only_(read_only), output_("Click::ControlSocket/1.3\r\n") {}

void ControlSession::receive_end() {
    ended_ = true;
}

bool ControlSession::step() {
    if (closed_) return false;
    if (!pending_) {
        if (const auto line = take_line()) {
            command(*line);
            return true;
        }
    } else if (collect(*pending_)) {
        call(pending_->write, pending_->handler, pending_->data);
        pending_.reset();
        return true;
    }
    input_.erase(0, std::exchange(consumed_, 0));
    if (input_.size() > max_request || (pending_ && pending_->data.size() > max_request)) {
        overflow();
    } else if (ended_) {
        if (pending_) reply(syntax_error, "Not enough data");
        closed_ = true;
    }
    return false;
}

// With its line ending.
std::optional<std::string> ControlSession::take_line() {
    size_t end = input_.find('\n', consumed_);
    if (end == std::string::npos) {
        if (!ended_ || consumed_ == input_.size()) return std::nullopt;
        end = input_.size() - 1;
    }
    const size_t start = std::exchange(consumed_, end + 1);
    return input_.substr(start, consumed_ - start);
}

bool ControlSession::collect(Pending& request) {
    if (request.size) {
        if (input_.size() - consumed_ < *request.size) return false;
        request.data = input_.substr(consumed_, *request.size);
        consumed_ += *request.size;
        return true;
    }
    while (request.data.size() <= max_request) {
        const auto line = take_line();
        if (!line) break;
        if (String(*line).trim_space() == request.terminator) return true;
        request.data += *line;
    }
    return false;
}

void ControlSession::command(const std::string& line) {
    String rest = String(line).trim_space();
    const String verb = shift_word(rest).upper();
    const String handler = shift_word(rest);
    const auto is = [&](auto... names) { return ((verb == names) || ...); };
    const bool write = is("WRITE", "SET", "WRITEDATA", "SETDATA", "WRITEUNTIL", "CHECKWRITE");
    if (!verb) return;
    if (is("QUIT", "CLOSE")) {
        reply(ok, "Goodbye!");
        closed_ = true;
    } else if (is("HELP")) {
        reply(ok, help);
    } else if (!write && !is("READ", "GET", "READDATA", "READUNTIL", "CHECKREAD")) {
        reply(unimplemented, "Command '" + verb + "' unimplemented");
    } else if (!handler || (verb.starts_with("CHECK") && rest)) {
        reply(syntax_error, "Wrong number of arguments");
    } else if (verb.starts_with("CHECK")) {
        check(write, handler);
    } else if (verb.str().ends_with("DATA")) {
        await_data(write, handler, rest);
    } else if (verb.str().ends_with("UNTIL")) {
        pending_ = Pending{write, handler, std::nullopt, rest, {}};
    } else {
        call(write, handler, rest);
    }
}

void ControlSession::await_data(bool write, const String& handler, const String& size) {
    size_t bytes = 0;
    if (!IntArg().parse(size, bytes)) return reply(syntax_error, "Expected a number of bytes");
    if (bytes > max_request) return overflow();
    pending_ = Pending{write, handler, bytes, {}, {}};
}

// Replies if there is no such handler.
HandlerRef ControlSession::look_up(const String& name) {
    const HandlerRef found = find_handler(*router_.root_element(), name);
    if (found.handler && (found.handler->read_visible() || found.handler->write_visible())) {
        return found;
    }
    if (found.element) {
        reply(no_such_handler, "No handler named '" + name + "'");
    } else {
        reply(no_such_element, "No element named '" + name.substring(0, name.find_left('.')) + "'");
    }
    return {};
}

void ControlSession::call(bool write, const String& name, const String& data) {
    const auto [element, handler] = look_up(name);
    if (!handler) return;
    if (!(write ? handler->write_visible() : handler->read_visible())) {
        return reply(not_permitted, "Handler '" + name + (write ? "' read-only" : "' write-only"));
    }
    if (write && read_only_) return reply(not_permitted, "Permission denied for '" + name + "'");

    Transcript said;
    const String subject = (write ? "Write handler '" : "Read handler '") + name + "' ";
    if (!write) {
        const String value = handler->call_read(element, data, &said);
        if (said.nerrors() > 0) return reply(read_error, subject + "error:" + said.text);
        reply(ok, subject + "OK");
        output_ += "DATA " + std::to_string(value.length()) + "\r\n" + value.str();
        return;
    }
    const bool failed = handler->call_write(data, element, &said) < 0 || said.nerrors() > 0;
    if (const std::string note = failed ? note_on_lookalike(data.str()) : ""; !note.empty()) {
        said.message("%s", note.c_str());
    }
    const String details = said.text ? ":" + said.text : String();
    if (failed) return reply(handler_error, subject + "error" + details);
    if (said.warned) return reply(ok_with_warnings, subject + "OK with warnings" + details);
    reply(ok, subject + "OK" + details);
}

void ControlSession::check(bool write, const String& name) {
    const Handler* handler = look_up(name).handler;
    if (!handler) return;
    if (!(write ? handler->write_visible() : handler->read_visible())) {
        reply(no_such_handler, "Handler '" + name + (write ? "' not writable" : "' not readable"));
    } else if (write && read_only_) {
        reply(not_permitted, "Permission denied for '" + name + "'");
    } else {
        reply(ok, (write ? "Write handler '" : "Read handler '") + name + "' OK");
    }
}

// Every line carries the code, and all but the last have a dash after it. So no text that a
// handler echoes can pass for a reply of its own.
void ControlSession::reply(int code, const String& text) {
    const std::string& all = text.str();
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
        end = all.find_first_of("\r\n", start);
        output_ += std::to_string(code) + (end == std::string::npos ? ' ' : '-');
        output_.append(all, start, end - start).append("\r\n");
    }
}

// There is no telling where the next command would start, so the session ends.
void ControlSession::overflow() {
    reply(too_much_data, "Request larger than " + String(max_request) + " bytes");
    closed_ = overflowed_ = true;
}

}  // namespace pawl::driver
