#include "driver/lang/source.hh"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "driver/lang/limits.hh"
#include "driver/lang/pipeline.hh"
#include "driver/runtime/descriptor.hh"

namespace pawl::driver {

std::string read_source(const std::string& path, const std::string& landmark) {
    const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY));
    std::string text;
    char block[1 << 14];
    ssize_t size = -1;
    while (file && (size = read(file.get(), block, sizeof block)) > 0) {
        text.append(block, size);
        if (text.size() > limits::file_bytes) {
            throw PipelineError(landmark, path + " is larger than " +
                                              std::to_string(limits::file_bytes >> 20) + " MiB");
        }
    }
    if (size < 0) throw PipelineError(landmark, "cannot read " + path + ": " + strerror(errno));
    return text;
}

std::string normalize_source(const std::string& text, const std::string& file_name) {
    std::string clean;
    for (size_t at = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; at < text.size(); ++at) {
        if (text[at] == '\0') {
            const auto line = std::ranges::count(clean, '\n') + 1;
            throw PipelineError(file_name + ":" + std::to_string(line),
                                "NUL byte: the file is binary or UTF-16; save it as UTF-8");
        }
        if (text[at] == '\r' && text[at + 1] == '\n') continue;
        clean += text[at] == '\r' ? '\n' : text[at];
    }
    return clean;
}

}  // namespace pawl::driver
