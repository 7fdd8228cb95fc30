#include "elements/common/user_file.hh"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "elements/common/file_descriptor.hh"
#include "lib/base/text.hh"

namespace pawl {
namespace {

constexpr int pipe_writer_patience_ms = 1000;

std::runtime_error system_cause() {
    return std::runtime_error(std::generic_category().message(errno));
}

std::runtime_error larger_than(size_t limit) {
    return std::runtime_error(limit >> 20 != 0
                                  ? fmt::format("it is larger than {} MiB", limit >> 20)
                                  : fmt::format("it is larger than {} KiB", limit >> 10));
}

}  // namespace

std::string read_file(const std::string& path, size_t limit) {
    // A blocking open would wait for ever on a pipe that has no writer.
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!file && path.ends_with('\r')) {
        throw std::runtime_error("its name ends in a CR, as from a script saved with CRLF");
    }
    struct stat status {};
    if (!file || fstat(file.get(), &status) < 0 || fcntl(file.get(), F_SETFL, 0) < 0) {
        throw system_cause();
    }
    if (S_ISREG(status.st_mode) && std::cmp_greater(status.st_size, limit)) {
        throw larger_than(limit);
    }
    if (!S_ISFIFO(status.st_mode)) return read_to_end(file.get(), limit);

    pollfd writer{file.get(), POLLIN, 0};
    poll(&writer, 1, pipe_writer_patience_ms);
    std::string contents = read_to_end(file.get(), limit);
    if (contents.empty()) throw std::runtime_error("it is a pipe, and nothing was written to it");
    return contents;
}

std::string read_to_end(int fd, size_t limit) {
    std::string contents;
    std::array<char, 1 << 14> block{};
    while (const ssize_t size = read(fd, block.data(), block.size())) {
        if (size < 0 && errno == EINTR) continue;
        if (size < 0) throw system_cause();
        contents.append(block.data(), size);
        if (contents.size() > limit) throw larger_than(limit);
    }
    return contents;
}

std::string read_text_file(const std::string& path, size_t limit) {
    try {
        return plain_text(read_file(path, limit));
    } catch (const std::invalid_argument& not_text) {
        throw std::runtime_error(not_text.what());
    }
}

void check_script_start(const std::string& path) {
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    std::array<char, 256> start{};  // As much as Linux looks at.
    if (!file || read(file.get(), start.data(), start.size()) < 0) return;
    std::string_view line(start.data(), start.size());
    line = line.substr(0, line.find('\n'));
    if (line.starts_with("\ufeff#!") || (line.starts_with("#!") && line.ends_with('\r'))) {
        throw std::runtime_error(
            fmt::format("Linux cannot run {}, a script saved with CRLF or a byte-order mark: "
                        "save it with LF and no mark",
                        path));
    }
}

}  // namespace pawl
