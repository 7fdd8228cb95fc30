#include "driver/lang/source.hh"

#include <unistd.h>

#include "driver/lang/limits.hh"
#include "driver/lang/pipeline.hh"
#include "elements/common/user_file.hh"
#include "lib/base/text.hh"

namespace pawl::driver {

std::string read_source(const std::string& path, const std::string& landmark) {
    try {
        return path == "-" ? read_to_end(STDIN_FILENO, limits::file_bytes)
                           : read_file(path, limits::file_bytes);
    } catch (const std::runtime_error& problem) {
        throw PipelineError(landmark, "cannot read " + path + ": " + problem.what());
    }
}

std::string normalize_source(const std::string& text, const std::string& file_name) {
    try {
        return plain_text(text);
    } catch (const std::invalid_argument& problem) {
        throw PipelineError(file_name, problem.what());
    }
}

}  // namespace pawl::driver
