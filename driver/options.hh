#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/lang/pipeline.hh"

namespace pawl::driver {

// The command line.
struct Options {
    std::optional<std::string> file;
    std::optional<std::string> expression;
    Variables variables;
    Variables variable_files;  // For each that a file of arguments has set, that file.
    std::vector<std::string> unix_sockets;
    std::vector<std::string> ports;
    std::vector<std::string> handlers;
    std::optional<std::string> exit_handler;
    std::optional<std::vector<std::string>> dpdk_arguments;
    int threads = 1;
    bool quit = false;
    bool check = false;
    bool help = false;
    bool version = false;
};

extern const char usage[];

// Throws invalid_argument, or PipelineError for a file of arguments.
Options parse_options(int argc, char** argv);

}  // namespace pawl::driver
