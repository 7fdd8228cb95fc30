#include <fmt/format.h>

#include "lib/base/json.hh"
#include "lib/trods/balancer.hh"

// What operators see of the balancer.

namespace pawl::trods {
namespace {

constexpr std::string_view balancer_role = "balancer";

constexpr auto balancer_help = std::to_array<Exposition::Help>({
    {"forwarded", "Frames given to a server."},
    {"unserved", "Frames dropped because no server has been in the pool yet."},
    {"pool_changes", "Times that servers have joined or left the pool."},
    {"messages_rejected", "Datagrams that were damaged, or made with another key."},
});

std::string live_addresses(const Balancer& balancer) {
    std::vector<std::string> live;
    for (const Endpoint& server : balancer.pool().live_servers())
        live.push_back(server.to_string());
    return fmt::format("{}", fmt::join(live, " "));
}

}  // namespace

Protection Balancer::protection() const {
    return {.role = balancer_role, .is_degraded = is_degraded_};
}

std::string Balancer::status_json() const {
    std::vector<std::string> servers;
    servers.reserve(pool_.servers.size());
    for (const Endpoint& server : pool_.servers) {
        servers.push_back(fmt::format(R"({{"address": "{}", "in_pool": {}}})", server.to_string(),
                                      pool_.is_live(server)));
    }
    const std::string members =
        fmt::format(R"("address": "{}", "servers": [{}])", service_.endpoint().to_string(),
                    fmt::join(servers, ", "));
    return json_status(protection(), members, values_of(counters_));
}

const Readings<Balancer>& Balancer::readings() {
    static const auto all = with_counters<Balancer>(
        {
            {"status", &Balancer::status_json},
            {"role", [](const Balancer&) { return balancer_role; }},
            {"degraded", &Balancer::is_degraded_},
            {"pool", live_addresses},
        },
        values_of(Counters()), [](const Balancer& of) { return values_of(of.counters_); });
    return all;
}

void Balancer::report(Exposition& out) const {
    out.protection(protection(), {balancer_role});
    for (const Endpoint& server : pool_.servers) {
        out.gauge("trods_in_pool", "Whether the server gets clients.", pool_.is_live(server),
                  {{"server", server.to_string()}});
    }
    out.counters("trods_balancer", values_of(counters_), balancer_help);
}

}  // namespace pawl::trods
