#pragma once

#include <functional>
#include <memory>

#include "lib/state/upkeep.hh"

namespace pawl {

// What gives a middlebox element its state: a protected region, or else the process itself.
class StateHost {
  public:
    using Chore = std::function<void(state::Upkeep&)>;

    // Null if this node has no copy of the state.
    virtual std::shared_ptr<state::Store> store() = 0;
    // Returns false, without doing it, if this node may not change the state now.
    virtual bool do_upkeep(const Chore& chore) = 0;
    // That of the packet which this thread is pushing through a region, or null.
    virtual state::Transaction* open_transaction() = 0;

  protected:
    ~StateHost() = default;
};

}  // namespace pawl
