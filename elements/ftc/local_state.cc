#include <click/config.h>

#include "elements/ftc/local_state.hh"

#include <map>
#include <random>

#include "elements/common/element_clock.hh"

CLICK_DECLS

std::shared_ptr<LocalState> LocalState::of(const Router* router) {
    static std::map<const Router*, std::weak_ptr<LocalState>> all;
    std::shared_ptr<LocalState> state = all[router].lock();
    if (!state) all[router] = state = std::make_shared<LocalState>();
    return state;
}

LocalState::LocalState() {
    std::random_device entropy;
    store_ = std::make_shared<pawl::state::Store>(uint64_t{entropy()} << 32 | entropy());
    for (unsigned thread = 0; thread < click_max_cpu_ids(); ++thread) {
        transactions_.emplace_back(thread);
    }
}

bool LocalState::do_upkeep(const Chore& chore) {
    pawl::state::LocalUpkeep upkeep(*store_, transactions_[click_current_cpu_id()], steady_now());
    chore(upkeep);
    return true;
}

CLICK_ENDDECLS
