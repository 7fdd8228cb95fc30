#include "elements/fttcp/executable.hh"

#include <fmt/core.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "elements/common/user_file.hh"
#include "lib/base/hash.hh"

namespace pawl {
namespace {

// As in Linux.
constexpr int max_interpreters = 4;
constexpr size_t max_program_file = size_t{2} << 30;

template <class Header>
bool read_header(const std::string& image, size_t offset, Header& header) {
    if (offset > image.size() || image.size() - offset < sizeof header) return false;
    std::memcpy(&header, &image[offset], sizeof header);
    return true;
}

std::string contents_of(const std::string& path) {
    try {
        return read_file(path, max_program_file);
    } catch (const std::runtime_error& problem) {
        throw std::runtime_error(fmt::format("cannot read {}: {}", path, problem.what()));
    }
}

// Empty if there is none.
std::string_view obstacle_in(const std::string& image) {
    ElfW(Ehdr) header{};
    ElfW(Ehdr) own{};
    if (!image.starts_with(ELFMAG) || !read_header(image, 0, header)) return "is not a program";
    std::ifstream("/proc/self/exe").read(reinterpret_cast<char*>(&own), sizeof own);
    if (header.e_ident[EI_CLASS] != own.e_ident[EI_CLASS] || header.e_machine != own.e_machine) {
        return "is for another kind of processor";
    }
    ElfW(Phdr) segment{};
    for (size_t index = 0; index < header.e_phnum; ++index) {
        if (!read_header(image, header.e_phoff + index * sizeof segment, segment))
            return "is truncated";
        if (segment.p_type == PT_INTERP) return {};
    }
    return "is statically linked, so no library can be preloaded into it";
}

uint64_t examine(const std::string& path, int interpreters_left) {
    struct stat status {};
    if (stat(path.c_str(), &status) < 0 || !S_ISREG(status.st_mode) ||
        access(path.c_str(), X_OK) < 0) {
        throw std::runtime_error(fmt::format("{} is not an executable file", path));
    }
    if ((status.st_mode & (S_ISUID | S_ISGID)) != 0 ||
        getxattr(path.c_str(), "security.capability", nullptr, 0) > 0) {
        throw std::runtime_error(fmt::format(
            "{} is setuid, setgid or has file capabilities, so the linker may refuse to preload",
            path));
    }
    check_script_start(path);
    const std::string image = contents_of(path);
    if (image.starts_with("#!") && interpreters_left > 0) {
        std::string interpreter;
        std::istringstream(image.substr(2, image.find('\n') - 2)) >> interpreter;
        return fast_hash(as_bytes(image), examine(interpreter, interpreters_left - 1));
    }
    if (const std::string_view obstacle = obstacle_in(image); !obstacle.empty()) {
        throw std::runtime_error(fmt::format("{} {}", path, obstacle));
    }
    return fast_hash(as_bytes(image), 0);
}

}  // namespace

std::string find_program(const std::string& name) {
    if (name.find('/') != std::string::npos) return std::filesystem::absolute(name);
    for (const char* directory :
         {"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}) {
        std::string path = fmt::format("{}/{}", directory, name);
        if (access(path.c_str(), X_OK) == 0) return path;
    }
    throw std::runtime_error(fmt::format("cannot find the program {}: give its path", name));
}

uint64_t examine_server(const std::string& path) {
    return examine(path, max_interpreters);
}

}  // namespace pawl
