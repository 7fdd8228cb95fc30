// SourceQuota(BYTES, PERIOD) lets each source address send BYTES in each PERIOD, and drops the
// rest.
#include <click/config.h>

#include "elements/common/pawl_args.hh"
#include "elements/ftc/ftc_element.hh"

class SourceQuota final : public FTCElement {
    struct Account {
        uint64_t used;
        pawl::Time ends;
    };

    const char* class_name() const override { return "SourceQuota"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override {
        accounts_ = {table_name("accounts"), 1'000'000};
        Args args(conf, this, errh);
        return args.read_mp("BYTES", quota_).read_mp("PERIOD", DurationArg(), period_).complete();
    }

    int process(Transaction& transaction, FTCPacket& packet) override {
        const auto ip = packet.ip();
        if (!ip || packet.port() == 1) return packet.port();  // ARP and replies are free.
        auto account = transaction.get(accounts_, ip->source);
        if (!account || account->ends <= transaction.now()) {
            account = Account{0, transaction.now() + period_};
        }
        account->used += ip->packet.size();
        if (account->used > quota_) return drop;
        transaction.put(accounts_, ip->source, *account);
        return 0;
    }

    void upkeep(Upkeep& upkeep) override {
        const auto has_ended = [&](auto&, auto& account) { return account.ends <= upkeep.now(); };
        sweeper_.step(upkeep, accounts_, has_ended);
    }

    uint64_t quota_ = 0;
    pawl::Duration period_{};
    Table<pawl::IpAddress, Account> accounts_;
    pawl::state::Sweeper<pawl::IpAddress, Account> sweeper_;
};

EXPORT_ELEMENT(SourceQuota)
