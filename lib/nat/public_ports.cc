#include "lib/nat/public_ports.hh"

namespace pawl::nat {
namespace {

// A public port is unique whoever the peer is.
Flow to_anyone(const Port& outer) {
    return {outer.socket, {}, outer.protocol};
}

}  // namespace

PublicPorts::PublicPorts(const std::string& name, const Settings& settings,
                         const Boundary& boundary)
    : pool_(settings.inside_rule().pattern),
      forwards_(boundary.forwards),
      finder_(name + ".full", settings),
      owners_(name + ".owners", settings.capacity),
      mappings_(name + ".mappings", settings.capacity) {
    for (const auto& [outer, server] : forwards_) {
        servers_.try_emplace({server, outer.protocol}, outer.socket);
    }
}

std::optional<Socket> PublicPorts::inside_of(state::Transaction& transaction,
                                             const Port& outer) const {
    if (const auto found = forwards_.find(outer); found != forwards_.end()) return found->second;
    const std::optional<Owner> owner = transaction.get(owners_, outer);
    return owner ? std::optional(owner->socket) : std::nullopt;
}

std::optional<Socket> PublicPorts::outside_of(state::Transaction& transaction,
                                              const Port& inner) const {
    if (const auto found = servers_.find(inner); found != servers_.end()) return found->second;
    return transaction.get(mappings_, inner);
}

std::optional<Socket> PublicPorts::find_free(state::Transaction& transaction,
                                             const Port& inner) const {
    // A host always gets the same address (RFC 4787 REQ-2), and neighbours get different ones.
    const uint32_t address = pool_.source + inner.socket.address % pool_.source_count;
    const auto is_taken = [&](uint16_t port) {
        return inside_of(transaction, {{address, port}, inner.protocol}).has_value();
    };
    const Flow wanted = to_anyone({{address, inner.socket.port}, inner.protocol});
    const auto port =
        finder_.find(transaction, pool_, wanted, inner.socket.address, std::cref(is_taken));
    return port ? std::optional(Socket{address, *port}) : std::nullopt;
}

void PublicPorts::hold(state::Transaction& transaction, const Port& outer,
                       const Socket& inner) const {
    if (is_forwarded(outer)) return;
    Owner owner = transaction.get(owners_, outer).value_or(Owner{inner});
    if (++owner.sessions == 1) transaction.put(mappings_, {inner, outer.protocol}, outer.socket);
    transaction.put(owners_, outer, owner);
}

void PublicPorts::release(state::Transaction& transaction, const Port& outer) const {
    std::optional<Owner> owner = transaction.get(owners_, outer);
    if (!owner) return;
    if (--owner->sessions > 0) return transaction.put(owners_, outer, *owner);
    transaction.erase(owners_, outer);
    transaction.erase(mappings_, {owner->socket, outer.protocol});
    finder_.release(transaction, to_anyone(outer));
}

}  // namespace pawl::nat
