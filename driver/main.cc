#include <click/config.h>
#include <click/router.hh>

#include <csignal>
#include <cstdio>

#include "driver/control/report.hh"
#include "driver/lang/source.hh"
#include "driver/options.hh"
#include "driver/runtime/default_handlers.hh"
#include "driver/runtime/registry.hh"
#include "driver/runtime/run_failure.hh"
#include "driver/runtime/scheduler.hh"
#include "driver/runtime/service_manager.hh"
#include "elements/common/dpdk_port.hh"

namespace pawl::driver {
namespace {

// While it exists, SIGINT and SIGTERM stop the driver cleanly.
class StopSignals {
  public:
    explicit StopSignals(Scheduler& scheduler) {
        target_ = &scheduler;
        struct sigaction action {};
        action.sa_handler = [](int) {
            const int saved = errno;
            if (Scheduler* target = target_) target->interrupt();
            errno = saved;
        };
        sigaction(SIGINT, &action, nullptr);
        sigaction(SIGTERM, &action, nullptr);
        std::signal(SIGPIPE, SIG_IGN);
    }
    StopSignals(const StopSignals&) = delete;
    StopSignals& operator=(const StopSignals&) = delete;
    ~StopSignals() { target_ = nullptr; }

  private:
    static inline std::atomic<Scheduler*> target_;
};

// A misspelt setting would leave its default in force. The command line is silent, as Click's is.
void warn_of_unused_settings(const Pipeline& pipeline, const Options& options) {
    for (const std::string& name : pipeline.unused_overrides) {
        const auto file = options.variable_files.find(name);
        if (file == options.variable_files.end()) continue;
        click_chatter("%s: warning: the pipeline does not use %s", file->second.c_str(),
                      name.c_str());
    }
}

Pipeline load_pipeline(const Options& options) {
    const std::string path = options.file.value_or("-");
    Pipeline pipeline =
        options.expression
            ? compile(*options.expression, "config", options.variables)
            : compile(read_source(path, "pawl"), path == "-" ? "<stdin>" : path, options.variables);
    warn_of_unused_settings(pipeline, options);
    int count = 0;
    const auto add_socket = [&](const char* flag, const char* type, const std::string& address) {
        const std::string suffix = count++ ? "@" + std::to_string(count) : "";
        pipeline.elements.push_back({"click_driver@@ControlSocket" + suffix,
                                     element_classes().at("ControlSocket"),
                                     (type + cp_quote(address)).str(), flag});
    };
    for (const std::string& port : options.ports) add_socket("pawl -p", "TCP, ", port);
    for (const std::string& socket : options.unix_sockets) add_socket("pawl -u", "UNIX, ", socket);
    return pipeline;
}

std::vector<cpu_set_t> dpdk_cores(const Options& options) {
    if (!options.dpdk_arguments || options.check) return {};
    if (options.threads > 1)
        click_chatter("pawl: warning: -j is ignored: DPDK's -l sets the threads");
    return start_dpdk(*options.dpdk_arguments);
}

int run(const Options& options) {
    ErrorHandler* errh = ErrorHandler::default_handler();
    const ServiceManager service_manager;
    const Pipeline pipeline = load_pipeline(options);
    const std::vector<cpu_set_t> cores = dpdk_cores(options);
    Scheduler scheduler(cores.empty() ? options.threads : static_cast<int>(cores.size()), cores);
    const StopSignals signals(scheduler);
    Router router(scheduler);
    if (!router.configure(pipeline, errh)) return EXIT_FAILURE;
    if (options.check) return EXIT_SUCCESS;
    if (!router.initialize(errh)) return EXIT_FAILURE;

    PrefixErrorHandler own(errh, "pawl: ");
    if (!options.quit && router.nelements() == 0) own.warning("the pipeline has no elements");
    if (!options.quit && router.nelements() > 0) {
        SignsOfLife signs(service_manager, scheduler);
        scheduler.run();
    }

    const bool printed = print_handlers(router, options.handlers, &own);
    if (options.exit_handler) return exit_status(router, *options.exit_handler, &own);
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace pawl::driver

int main(int argc, char** argv) {
    using namespace pawl::driver;
    try {
        const Options options = parse_options(argc, argv);
        if (!options.help && !options.version) {
            const int status = run(options);
            return status == EXIT_SUCCESS && run_failed ? EXIT_FAILURE : status;
        }
        if (options.help) std::fputs(usage, stdout);
        if (options.version) std::printf("pawl %s\n", version);
        return EXIT_SUCCESS;
    } catch (const PipelineError& problem) {
        click_chatter("%s", problem.what());
    } catch (const std::invalid_argument& problem) {
        click_chatter("pawl: %s\nTry 'pawl --help'.", problem.what());
    } catch (const std::exception& problem) {
        click_chatter("pawl: %s", problem.what());
    }
    return EXIT_FAILURE;
}
