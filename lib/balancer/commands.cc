#include <algorithm>
#include <fmt/core.h>
#include <map>
#include <stdexcept>

#include "lib/balancer/balancer.hh"
#include "lib/middlebox/table_commands.hh"

// How a balancer is set up, changed and looked at.

namespace pawl::balancer {
namespace {

using Change = Balancer::Change;

// Returns a complaint, which is empty if all is well.
std::string apply(Change change, std::span<const Endpoint> named, std::vector<Backend>& all) {
    for (const Endpoint& endpoint : named) {
        const auto found = std::ranges::find(all, endpoint, &Backend::endpoint);
        if (found == all.end()) {
            if (change == Change::drain || change == Change::remove) {
                return endpoint.to_string() + " is not a backend";
            }
            if (change == Change::add) all.push_back({endpoint});
        } else if (change == Change::remove || change == Change::evict) {
            all.erase(found);
        } else {
            found->status =
                change == Change::add ? Backend::Status::active : Backend::Status::draining;
        }
        if (all.size() > Pool::max_backends) {
            return fmt::format("a service can have at most {} backends", Pool::max_backends);
        }
    }
    return {};
}

std::vector<Backend> configured(const Settings& settings) {
    std::vector<Backend> all;
    const std::string complaint = apply(Change::add, settings.backends, all);
    if (!complaint.empty()) throw std::invalid_argument(complaint);
    return all;
}

}  // namespace

// The tables bear the service's name, so that a node which is set up for another starts afresh.
Balancer::Balancer(const std::string& table_name, const Settings& settings)
    : settings_(settings),
      pool_(fmt::format("{}.backends {}", table_name, settings.service.to_string()),
            configured(settings)),
      flows_(fmt::format("{}.flows {}", table_name, settings.service.to_string()),
             settings.capacity) {
    if (!settings.service.address.is_unicast()) {
        throw std::invalid_argument("the service needs a unicast address");
    }
    for (const Endpoint& backend : settings.backends) check_backend(backend);
}

void Balancer::check_backend(const Endpoint& backend) const {
    const auto require = [&](bool condition, std::string_view complaint) {
        if (condition) return;
        throw std::invalid_argument(fmt::format("backend {} {}", backend.to_string(), complaint));
    };
    require(backend.address.is_unicast(), "needs a unicast address");
    require(backend.address.is_v4() == settings_.service.address.is_v4(),
            "must have the service's version of IP");
    require(backend != settings_.service, "is the service itself");
}

bool Balancer::change(state::Upkeep& upkeep, Change change,
                      std::span<const Endpoint> backends) const {
    for (const Endpoint& backend : backends) check_backend(backend);
    std::string complaint;
    const bool committed = upkeep.transact([&](state::Transaction& transaction) {
        const std::vector<Backend> before = pool_.read(transaction);
        std::vector<Backend> after = before;
        complaint = apply(change, backends, after);
        if (complaint.empty() && after != before) pool_.write(transaction, after);
    });
    if (!complaint.empty()) throw std::invalid_argument(complaint);
    if (!committed || change != Change::evict) return committed;
    return middlebox::purge(upkeep, flows_, [&](const FlowKey&, const Flow& flow) {
        return std::ranges::find(backends, flow.backend) != backends.end();
    });
}

bool Balancer::reset(state::Upkeep& upkeep) const {
    return upkeep.transact([&](state::Transaction& transaction) { pool_.reset(transaction); });
}

std::string Balancer::report_backends(state::Store& store) const {
    std::map<std::pair<IpAddress, uint16_t>, size_t> flows;
    store.scan(flows_, [&](const FlowKey&, const Flow& flow) {
        ++flows[{flow.backend.address, flow.backend.port}];
    });
    std::string lines;
    for (const auto& [endpoint, status] : pool_.read(store)) {
        const auto counted = flows.extract({endpoint.address, endpoint.port});
        lines += fmt::format("{} {} {}\n", endpoint.to_string(),
                             status == Backend::Status::active ? "active" : "draining",
                             counted ? counted.mapped() : 0);
    }
    for (const auto& [end, count] : flows) {
        lines += fmt::format("{} removed {}\n", Endpoint{end.first, end.second}.to_string(), count);
    }
    return lines;
}

std::string Balancer::report_flows(state::Store& store) const {
    return middlebox::list(store, flows_, [](const FlowKey& key, const Flow& flow) {
        return fmt::format("{} {} > {} {}\n", key.protocol == IpView::tcp ? "tcp" : "udp",
                           key.client.to_string(), flow.backend.to_string(),
                           flow.life.phase_name(key.protocol));
    });
}

}  // namespace pawl::balancer
