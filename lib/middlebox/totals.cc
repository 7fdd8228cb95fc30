#include "lib/middlebox/totals.hh"

namespace pawl::middlebox {

Volume Totals::sum(state::Store& store) const {
    Volume total;
    store.scan(variables_, [&](uint8_t, const Volume& part) { total = total + part; });
    return total;
}

bool Totals::reset(state::Upkeep& upkeep) const {
    return upkeep.transact([this](state::Transaction& transaction) {
        for (unsigned key = 0; key < Sharing::max_variables; ++key) {
            transaction.erase(variables_, key);
        }
    });
}

}  // namespace pawl::middlebox
