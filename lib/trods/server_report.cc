#include <fmt/core.h>

#include "lib/base/json.hh"
#include "lib/trods/server.hh"

// What operators see of a server.

namespace pawl::trods {

std::string_view Server::weakness() const {
    const Pool& pool = membership_.pool();
    if (settings_.storage == Storage::none) return "STORE is none";
    if ((pool.live & ~pool.member(settings_.listen)) == 0) return "no other server is in the pool";
    return settings_.uses_memcached() && !memcached_.is_up() ? "memcached does not answer" : "";
}

Protection Server::protection() const {
    const bool is_protected = weakness().empty();
    return {.role = membership_.is_in_pool() ? "server" : "joining",
            .is_protected = is_protected,
            .is_degraded = membership_.is_in_pool() && !is_protected};
}

void Server::announce_protection() {
    const bool is_degraded = protection().is_degraded;
    if (std::exchange(told_degraded_, is_degraded) == is_degraded) return;
    if (is_degraded) return host_.log(fmt::format("{}: running unprotected", weakness()));
    host_.log(membership_.is_in_pool() ? "protected by the pool" : "out of the pool");
}

Metrics Server::counters() const {
    Counters all = counters_;
    all.store_failures += memcached_.failures();
    return values_of(all);
}

const Readings<Server>& Server::readings() {
    static const auto all = with_counters<Server>(
        {
            {"status", &Server::status_json},
            {"role", [](const Server& of) { return of.protection().role; }},
            {"protected", [](const Server& of) { return of.weakness().empty(); }},
            {"degraded", [](const Server& of) { return of.protection().is_degraded; }},
            {"connections", &Server::connections},
            {"registered", [](const Server& of) { return of.registry_.size(); }},
            {"objects", [](const Server& of) { return of.objects_.size(); }},
        },
        values_of(Counters()), &Server::counters);
    return all;
}

std::string Server::status_json() const {
    const std::string_view memcached = !settings_.uses_memcached() ? "none"
                                       : memcached_.is_up()        ? "up"
                                                                   : "down";
    const std::string members = fmt::format(
        R"("connections": {}, "registered": {}, "objects": {}, "address": "{}", )"
        R"("web_server": "{}", "memcached": "{}")",
        connections(), registry_.size(), objects_.size(), settings_.service.endpoint().to_string(),
        is_server_up() ? "up" : "down", memcached);
    return json_status(protection(), members, counters());
}

void Server::report(Exposition& out) const {
    out.protection(protection(), {"server", "joining"});
    out.gauge("trods_web_server_up", "Whether the web server listens.", is_server_up());
    out.gauge("trods_connections", "The clients' connections.", connections());
    out.gauge("trods_registered", "Records that are held for other servers.", registry_.size());
    out.gauge("trods_objects", "Objects in the table.", objects_.size());
    out.counters("trods", counters(), counter_help);
}

}  // namespace pawl::trods
