#include "lib/trods/pool.hh"

#include <bit>

#include "lib/base/consistent_hash.hh"
#include "lib/net/endpoint_key.hh"

namespace pawl::trods {

std::optional<size_t> Pool::owner_among(Members members, const Endpoint& client) const {
    if (servers.size() < max_servers) members &= (Members{1} << servers.size()) - 1;
    if (members == 0) return std::nullopt;
    if (hashing == Hashing::modulo) {
        for (size_t skip = fast_hash(key_of(client), 0) % std::popcount(members); skip > 0;
             --skip) {
            members &= members - 1;
        }
        return std::countr_zero(members);
    }
    ConsistentHash<size_t> hash(key_of(client));
    for (; members != 0; members &= members - 1) {
        hash.offer(std::countr_zero(members), key_of(servers[std::countr_zero(members)]));
    }
    return hash.pick();
}

std::optional<Endpoint> Pool::owner(const Endpoint& client) const {
    const auto index = owner_among(live, client);
    return index ? std::optional(servers[*index]) : std::nullopt;
}

std::optional<Endpoint> Pool::successor(const Endpoint& server, const Endpoint& client) const {
    const auto index = owner_among(live & ~member(server), client);
    return index ? std::optional(servers[*index]) : std::nullopt;
}

bool Pool::had_other_owner(const Past& earlier, const Endpoint& server,
                           const Endpoint& client) const {
    const auto index = owner_among(earlier.members, client);
    return index && servers[*index] != server;
}

bool Pool::has_moved_to(const Endpoint& server, const Endpoint& client, Duration window) const {
    return std::ranges::any_of(past, [&](const Past& earlier) {
        return earlier.ended_ago < window && had_other_owner(earlier, server, client);
    });
}

// A balancer that has restarted counts from zero, and then all of its past is looked at.
bool Pool::has_moved_since(const Endpoint& server, const Endpoint& client, uint64_t since) const {
    const auto missed = std::span(past).last(std::min<uint64_t>(changes - since, past.size()));
    return std::ranges::any_of(
        missed, [&](const Past& earlier) { return had_other_owner(earlier, server, client); });
}

Pool::Members Pool::member(const Endpoint& server) const {
    const auto found = std::ranges::find(servers, server);
    return found == servers.end() ? 0 : Members{1} << (found - servers.begin());
}

std::vector<Endpoint> Pool::live_servers() const {
    std::vector<Endpoint> found;
    std::ranges::copy_if(servers, std::back_inserter(found),
                         [&](const Endpoint& server) { return is_live(server); });
    return found;
}

}  // namespace pawl::trods
