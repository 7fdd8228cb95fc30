#pragma once

#include <string>

// Reads the files that users name. docs/formats.md lists them, with their limits.
// A reader throws std::runtime_error with the cause, to which its caller adds the file's name.

namespace pawl {

// `limit` is in bytes, and a multiple of 1 KiB. A pipe is read until its writer closes it.
std::string read_file(const std::string& path, size_t limit);
std::string read_to_end(int fd, size_t limit);

// The file as plain_text().
std::string read_text_file(const std::string& path, size_t limit);

// Refuses a script whose #! line Linux would misread, and then blame on a missing file.
// Throws std::runtime_error, with the whole message.
void check_script_start(const std::string& path);

}  // namespace pawl
