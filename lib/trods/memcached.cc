#include "lib/trods/memcached.hh"

#include <fmt/core.h>

#include <utility>

#include "lib/http/syntax.hh"

namespace pawl::trods {
namespace {

constexpr size_t max_waiting_bytes = 16 << 20;
constexpr size_t max_value = 1 << 20;
constexpr size_t max_line = 1024;
// The slow path goes on only while fewer than so many replies are owed.
constexpr size_t slow_path_below = 32;

}  // namespace

bool Memcached::set(std::string_view key, Bytes value, Duration lifetime, bool is_slow_path,
                    Answer answer) {
    return submit(
        {fmt::format("set {} 0 {} {}\r\n{}\r\n", key, lifetime / 1s, value.size(), as_text(value)),
         std::move(answer)},
        is_slow_path);
}

bool Memcached::get(std::string_view key, Answer answer) {
    return submit({fmt::format("get {}\r\n", key), std::move(answer)}, true);
}

// Ahead of the slow path, or it could undo the save of the flow's next connection.
void Memcached::erase(std::string_view key) {
    submit({fmt::format("delete {} noreply\r\n", key), nullptr}, false);
}

bool Memcached::submit(Request request, bool is_slow_path) {
    if (!is_up_ || (is_slow_path ? slow_bytes_ : output_.size()) > max_waiting_bytes) {
        failures_ += request.answer != nullptr;
        return false;
    }
    if (is_slow_path) {
        slow_bytes_ += request.text.size();
        slow_.push_back(std::move(request));
    } else {
        issue(std::move(request));
    }
    return true;
}

void Memcached::issue(Request request) {
    output_ += request.text;
    if (request.answer) awaited_.push_back(std::move(request.answer));
}

std::string& Memcached::output(Time now) {
    for (; !slow_.empty() && awaited_.size() < slow_path_below; slow_.pop_front()) {
        slow_bytes_ -= slow_.front().text.size();
        issue(std::move(slow_.front()));
    }
    if (!std::exchange(is_timed_, !awaited_.empty())) progress_at_ = now;
    return output_;
}

void Memcached::connected(Time now) {
    issue({"version\r\n", [this](std::optional<Bytes> answer) { is_up_ = answer.has_value(); }});
    output(now);
}

void Memcached::disconnected() {
    is_up_ = is_timed_ = false;
    output_.clear();
    input_.clear();
    slow_bytes_ = 0;
    std::deque<Answer> waiting = std::exchange(awaited_, {});
    for (Request& request : std::exchange(slow_, {})) waiting.push_back(std::move(request.answer));
    failures_ += waiting.size();
    for (const Answer& answer : waiting) answer(std::nullopt);
}

bool Memcached::receive(std::string_view bytes, Time now) {
    input_ += bytes;
    progress_at_ = now;
    std::string_view rest = input_;
    while (!rest.empty()) {
        const std::optional<size_t> size = awaited_.empty() ? std::nullopt : take_reply(rest);
        if (!size) return false;
        if (*size == 0) break;
        rest.remove_prefix(*size);
    }
    input_.erase(0, input_.size() - rest.size());
    is_timed_ = !awaited_.empty();
    return true;
}

std::optional<size_t> Memcached::take_reply(std::string_view input) {
    constexpr std::string_view ending = "\r\nEND\r\n";
    const size_t line_end = input.find(http::crlf);
    // The last byte of an unfinished line may be its CR.
    if (std::min(line_end, input.size() - 1) > max_line) return std::nullopt;
    if (line_end == std::string_view::npos) return 0;
    const std::string_view line = input.substr(0, line_end);
    size_t size = line_end + http::crlf.size();

    std::optional<Bytes> value;
    if (line.starts_with("VALUE ")) {
        const auto length = http::parse_number(line.substr(line.rfind(' ') + 1), 10);
        if (!length || *length > max_value) return std::nullopt;
        if (input.size() < size + *length + ending.size()) return 0;
        if (input.substr(size + *length, ending.size()) != ending) return std::nullopt;
        value = as_bytes(input.substr(size, *length));
        size += *length + ending.size();
    } else if (line == "STORED" || line.starts_with("VERSION ")) {
        value.emplace();
    } else if (line == "NOT_STORED" || line.starts_with("SERVER_ERROR ")) {
        ++failures_;
    } else if (line != "END") {
        return std::nullopt;
    }
    const Answer answer = std::move(awaited_.front());
    awaited_.pop_front();
    answer(value);
    return size;
}

}  // namespace pawl::trods
