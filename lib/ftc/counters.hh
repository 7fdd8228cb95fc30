#pragma once

#include <cstdint>

namespace pawl::ftc {

// docs/ftc.md says what each one counts.
struct Counters {
    uint64_t admitted = 0;
    uint64_t transactions = 0;
    uint64_t wounds = 0;
    uint64_t logs_written = 0;
    uint64_t logs_replicated = 0;
    uint64_t logs_held = 0;
    uint64_t logs_refused = 0;
    uint64_t logs_resent = 0;
    uint64_t logs_discarded = 0;
    uint64_t requests = 0;
    uint64_t propagating = 0;

    uint64_t idle_drops = 0;
    uint64_t forged_drops = 0;
    uint64_t foreign_drops = 0;
    uint64_t damaged_drops = 0;
    uint64_t stale_drops = 0;
    uint64_t too_long_drops = 0;
    uint64_t table_full_drops = 0;
    uint64_t log_full_drops = 0;
    uint64_t error_drops = 0;

    void each(auto visit) {
        visit("admitted", admitted);
        visit("transactions", transactions);
        visit("wounds", wounds);
        visit("logs_written", logs_written);
        visit("logs_replicated", logs_replicated);
        visit("logs_held", logs_held);
        visit("logs_refused", logs_refused);
        visit("logs_resent", logs_resent);
        visit("logs_discarded", logs_discarded);
        visit("requests", requests);
        visit("propagating", propagating);
        visit("idle_drops", idle_drops);
        visit("forged_drops", forged_drops);
        visit("foreign_drops", foreign_drops);
        visit("damaged_drops", damaged_drops);
        visit("stale_drops", stale_drops);
        visit("too_long_drops", too_long_drops);
        visit("table_full_drops", table_full_drops);
        visit("log_full_drops", log_full_drops);
        visit("error_drops", error_drops);
    }
};

}  // namespace pawl::ftc
