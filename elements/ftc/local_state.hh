#pragma once

#include <click/config.h>

#include <click/element.hh>
#include <deque>

#include "elements/ftc/state_host.hh"

CLICK_DECLS

// The state of all of a pipeline's middlebox elements that stand outside any protected region.
class LocalState final : public pawl::StateHost {
  public:
    // Makes it on first use. It lasts as long as any element keeps it.
    static std::shared_ptr<LocalState> of(const Router* router);

    LocalState();

    std::shared_ptr<pawl::state::Store> store() override { return store_; }
    bool do_upkeep(const Chore& chore) override;
    pawl::state::Transaction* open_transaction() override { return nullptr; }

    bool is_threaded() const { return transactions_.size() > 1; }
    pawl::state::Outcome transact(pawl::Time now, auto body) {
        pawl::state::Transaction& transaction = transactions_[click_current_cpu_id()];
        return transaction.run(*store_, now, nullptr, [&] { body(transaction); });
    }

  private:
    std::shared_ptr<pawl::state::Store> store_;
    std::deque<pawl::state::Transaction> transactions_;  // One for each thread.
};

CLICK_ENDDECLS
