#include <click/config.h>

#include "elements/dpdk/environment.hh"

#include <fmt/core.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "elements/common/dpdk_port.hh"

namespace pawl {
namespace {

using Arguments = std::vector<std::string>;

// No card has this address. Unlike --no-pci, allowing it alone lets a named card be added later.
constexpr const char* no_card = "ffff:ff:1f.7";
// Address space: only the pages of the buffers are ever touched.
constexpr const char* megabytes_without_hugepages = "2048";
constexpr const char* reserve_hugepages =
    "reserve hugepages, as with `sysctl vm.nr_hugepages=512`, and mount them with "
    "`mount -t hugetlbfs none /dev/hugepages`. Virtual devices need none: add --no-huge -m 512 "
    "after --dpdk";

bool has_flag(const Arguments& arguments, std::initializer_list<std::string_view> flags) {
    return std::ranges::any_of(arguments, [&](const std::string& argument) {
        return std::ranges::any_of(flags, [&](auto flag) { return argument.starts_with(flag); });
    });
}

// DPDK tells no reason apart from another, so look for the usual one.
std::string remedy_for(const Arguments& arguments, int error) {
    if (error == EINVAL) return "see its messages above, and check any arguments of --dpdk";
    if (!has_flag(arguments, {"--no-huge"}) && (error == EACCES || error == ENOMEM)) {
        return reserve_hugepages;
    }
    return "see its messages above. Two processes each need their own --file-prefix";
}

bool has_driver(const char* name) {
    std::error_code ignored;
    return std::filesystem::exists(fmt::format("{}/librte_{}.so", RTE_EAL_PMD_PATH, name), ignored);
}

// Left alone, DPDK takes every device that it has a driver for.
Arguments fences_for(const Arguments& arguments) {
    Arguments fences;
    const auto mentions = [&](const char* word) {
        return std::ranges::any_of(
            arguments, [&](const std::string& one) { return one.find(word) != std::string::npos; });
    };
    // On Hyper-V, this driver would add itself and take the interfaces that have no route.
    if (has_driver("net_vdev_netvsc") && !mentions("net_vdev_netvsc")) {
        fences.emplace_back("--vdev=net_vdev_netvsc,ignore=1");
    }
    if (has_flag(arguments, {"-b", "--block"})) return fences;
    if (!has_flag(arguments, {"--no-pci"})) fences.insert(fences.end(), {"--allow", no_card});
    if (has_driver("bus_auxiliary")) fences.insert(fences.end(), {"--allow", "auxiliary:"});
    return fences;
}

void initialize(Arguments arguments) {
    const Arguments fences = fences_for(arguments);
    arguments.insert(arguments.begin(), fences.begin(), fences.end());
    arguments.insert(arguments.begin(), {"pawl", "--log-level=*:warning"});
    // DPDK keeps pointers into them.
    static Arguments kept;
    kept = std::move(arguments);
    std::vector<char*> pointers;
    for (std::string& argument : kept) pointers.push_back(argument.data());
    pointers.push_back(nullptr);

    rte_openlog_stream(stderr);
    if (rte_eal_init(static_cast<int>(kept.size()), pointers.data()) < 0) {
        throw std::runtime_error("DPDK cannot start: " + remedy_for(kept, rte_errno));
    }
}

}  // namespace

std::vector<cpu_set_t> start_dpdk(const std::vector<std::string>& arguments) {
    initialize(arguments);
    std::vector<cpu_set_t> cores{rte_lcore_cpuset(rte_get_main_lcore())};
    unsigned core = 0;
    RTE_LCORE_FOREACH_WORKER(core) cores.push_back(rte_lcore_cpuset(core));
    return cores;
}

void dpdk::ensure_started() {
    if (rte_lcore_count() > 0) return;
    const auto ports = DpdkPort::all();
    const bool has_card =
        std::ranges::any_of(ports, [](const auto& port) { return port->name().is_pci_address(); });
    Arguments arguments{"--in-memory"};
    if (!has_card) {
        arguments = {"--no-pci", "--no-shconf", "--no-huge", "-m", megabytes_without_hugepages};
    }
    // DPDK pins the calling thread, which nobody has asked for here.
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    arguments.insert(arguments.end(),
                     {"--no-telemetry", "--lcores", fmt::format("0@{}", sched_getcpu())});
    initialize(arguments);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

void dpdk::register_thread() {
    // If DPDK has no room for another thread, that one works without caches.
    thread_local bool has_tried = false;
    if (rte_lcore_id() == LCORE_ID_ANY && !std::exchange(has_tried, true)) rte_thread_register();
}

std::string dpdk::how_to_get_memory() {
    return rte_eal_has_hugepages() != 0
               ? reserve_hugepages
               : "give DPDK more with `--dpdk --no-huge -m MEGABYTES --`, or lower `buffers`";
}

}  // namespace pawl
