#include "driver/options.hh"

#include <click/config.h>
#include <click/args.hh>

#include <getopt.h>

#include <algorithm>
#include <sstream>

#include "driver/api/scan.hh"
#include "driver/lang/source.hh"
#include "lib/base/text.hh"

namespace pawl::driver {

const char usage[] = R"(Usage: pawl [OPTION...] [FILE.click] [NAME=VALUE...]

Runs a pipeline written in the Click language. Without a file it reads standard input.
NAME=VALUE sets the variable $NAME, in place of the pipeline's own define.

  -f, --file FILE             read the pipeline from FILE
  -e, --expression TEXT       take TEXT as the pipeline
      --arguments FILE        take further arguments from FILE, one on each line
  -j, --threads N             run N threads (default 1)
      --dpdk ARG... --        start DPDK with these arguments, and run a thread on each of its cores
  -u, --unix-socket PATH      accept control connections on a Unix socket
  -p, --port PORT             accept control connections on 127.0.0.1:PORT
  -h, --handler ELEMENT.NAME  print a read handler when the pipeline stops
  -x, --exit-handler ELEMENT.NAME
                              exit with a read handler's value
  -q, --quit                  initialize the pipeline, but do not run it
      --check                 only check the pipeline: open nothing, need no privilege
      --help                  print this message
  -v, --version               print the version
)";

namespace {

constexpr int max_threads = 256;
enum LongOnly : uint16_t { check_option = 256, help_option, dpdk_option, arguments_option };

constexpr option long_options[] = {{"file", required_argument, nullptr, 'f'},
                                   {"expression", required_argument, nullptr, 'e'},
                                   {"threads", required_argument, nullptr, 'j'},
                                   {"unix-socket", required_argument, nullptr, 'u'},
                                   {"port", required_argument, nullptr, 'p'},
                                   {"handler", required_argument, nullptr, 'h'},
                                   {"exit-handler", required_argument, nullptr, 'x'},
                                   {"quit", no_argument, nullptr, 'q'},
                                   {"check", no_argument, nullptr, check_option},
                                   {"dpdk", no_argument, nullptr, dpdk_option},
                                   {"arguments", required_argument, nullptr, arguments_option},
                                   {"help", no_argument, nullptr, help_option},
                                   {"version", no_argument, nullptr, 'v'},
                                   {}};

void set_source(Options& options, std::optional<std::string>& source, const std::string& value) {
    if (options.file || options.expression) {
        throw std::invalid_argument("'" + value + "' would be a second pipeline");
    }
    source = value;
}

std::optional<std::string> variable_set_by(const std::string& operand) {
    const size_t end = skip_word(operand, 0);
    if (end == 0 || operand[end] != '=') return std::nullopt;
    return operand.substr(0, end);
}

void take_operand(Options& options, const std::string& operand) {
    if (const auto name = variable_set_by(operand)) {
        // Of a final CRLF, in a script or in $(cat FILE), the shell takes away only the LF.
        std::string value = operand.substr(name->size() + 1);
        if (value.ends_with('\r')) value.pop_back();
        options.variables[*name] = plain_text(value);
    } else {
        set_source(options, options.file, operand);
    }
}

int parse_threads(const char* text) {
    int threads = 0;
    if (BoundedIntArg(1, max_threads).parse(text, threads)) return threads;
    throw std::invalid_argument("-j takes a number from 1 to " + std::to_string(max_threads));
}

// Moves getopt past them.
std::vector<std::string> take_dpdk_arguments(int argc, char** argv) {
    char** const first = argv + optind;
    char** const last = std::find(first, argv + argc, std::string_view("--"));
    if (last == argv + argc) throw std::invalid_argument("end the arguments of --dpdk with --");
    optind = static_cast<int>(last - argv) + 1;
    return {first, last};
}

// Stops after an --arguments, and returns its file. optind is then at the next argument.
std::optional<std::string> take_arguments(Options& options, int argc, char** argv) {
    optind = 0;  // Makes getopt start afresh.
    for (int at = 1, code;
         (code = getopt_long(argc, argv, "-:f:e:j:u:p:h:x:qv", long_options, nullptr)) != -1;
         at = optind) {
        switch (code) {
            case 1: take_operand(options, optarg); break;
            case 'f': set_source(options, options.file, optarg); break;
            case 'e': set_source(options, options.expression, optarg); break;
            case 'j': options.threads = parse_threads(optarg); break;
            case 'u': options.unix_sockets.emplace_back(optarg); break;
            case 'p': options.ports.emplace_back(optarg); break;
            case 'h': options.handlers.emplace_back(optarg); break;
            case 'x': options.exit_handler = optarg; break;
            case 'q': options.quit = true; break;
            case 'v': options.version = true; break;
            case check_option: options.check = true; break;
            case dpdk_option: options.dpdk_arguments = take_dpdk_arguments(argc, argv); break;
            case arguments_option: return optarg;
            case help_option: options.help = true; break;
            case ':': throw std::invalid_argument(std::string(argv[at]) + " needs a value");
            default: throw std::invalid_argument("unknown option " + std::string(argv[at]));
        }
    }
    for (int i = optind; i < argc; ++i) take_operand(options, argv[i]);
    return std::nullopt;
}

// Each line is one argument as it stands, but for blank lines, comments and the blanks around it.
void take_arguments_file(Options& options, const std::string& path) {
    std::istringstream text(normalize_source(read_source(path, "pawl"), path));
    std::vector<std::string> words = {"pawl"};
    for (std::string line; std::getline(text >> std::ws, line);) {
        if (line[0] == '#') continue;
        words.push_back(line.substr(0, line.find_last_not_of(" \t") + 1));
        if (const auto name = variable_set_by(line)) options.variable_files[*name] = path;
    }
    std::vector<char*> argv(words.size() + 1);
    std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
    try {
        if (take_arguments(options, static_cast<int>(words.size()), argv.data())) {
            throw std::invalid_argument("--arguments cannot be used within such a file");
        }
    } catch (const std::invalid_argument& problem) {
        throw PipelineError(path, problem.what() + std::string(" (each line is one argument, "
                                                               "as in NAME=VALUE or --threads=2)"));
    }
}

}  // namespace

Options parse_options(int argc, char** argv) {
    Options options;
    while (const std::optional<std::string> path = take_arguments(options, argc, argv)) {
        // The last argument that was taken now stands where getopt expects the program's name.
        argc -= optind - 1;
        argv += optind - 1;
        take_arguments_file(options, *path);
    }
    if (options.check && (!options.handlers.empty() || options.exit_handler)) {
        throw std::invalid_argument("--check starts no element, so it has no handlers; use -q");
    }
    return options;
}

}  // namespace pawl::driver
