#pragma once

#include "lib/nat/port_finder.hh"

namespace pawl::nat {

// Which inside socket has which public one. The mapping does not depend on the peer (RFC 4787
// REQ-1), is never shared (REQ-3), and lasts as long as any session uses it. A forward is a
// mapping that is always there.
class PublicPorts {
  public:
    PublicPorts(const std::string& name, const Settings& settings, const Boundary& boundary);

    bool has_address(uint32_t address) const { return pool_.has_source(address); }
    bool is_forwarded(const Port& outer) const { return forwards_.contains(outer); }
    bool has_room(const state::Transaction& transaction) const {
        return transaction.has_room(owners_);
    }

    std::optional<Socket> inside_of(state::Transaction& transaction, const Port& outer) const;
    std::optional<Socket> outside_of(state::Transaction& transaction, const Port& inner) const;
    // For an inside socket that has none. It stays free until hold().
    std::optional<Socket> find_free(state::Transaction& transaction, const Port& inner) const;

    // Once each for every session.
    void hold(state::Transaction& transaction, const Port& outer, const Socket& inner) const;
    void release(state::Transaction& transaction, const Port& outer) const;

  private:
    struct [[gnu::packed]] Owner {
        Socket socket;
        uint32_t sessions = 0;
    };

    Pattern pool_;
    std::map<Port, Socket> forwards_;
    std::map<Port, Socket> servers_;  // The same, from the inside.
    PortFinder finder_;
    state::Table<Port, Owner> owners_;     // By public port.
    state::Table<Port, Socket> mappings_;  // By inside port.
};

}  // namespace pawl::nat
