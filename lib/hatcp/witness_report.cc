#include "lib/hatcp/witness_report.hh"

#include <fmt/core.h>

#include "lib/base/json.hh"
#include "lib/hatcp/counter_help.hh"

namespace pawl::hatcp {
namespace {

constexpr std::string_view witness_role = "witness";

Protection protection_of(const Witness& witness) {
    return {.role = witness_role, .is_degraded = witness.is_degraded()};
}

std::string status_json(const Witness& witness) {
    return json_status(protection_of(witness), fmt::format(R"("records": {})", witness.size()),
                       values_of(witness.counters()));
}

}  // namespace

const Readings<Witness>& witness_readings() {
    static const auto all = with_counters<Witness>(
        {
            {"role", [](const Witness&) { return witness_role; }},
            {"degraded", &Witness::is_degraded},
            {"records", &Witness::size},
            {"status", [](const Witness& witness) { return status_json(witness); }},
        },
        values_of(Witness::Counters()),
        [](const Witness& witness) { return values_of(witness.counters()); });
    return all;
}

void report_witness(const Witness& witness, Exposition& out) {
    out.protection(protection_of(witness), {witness_role});
    out.gauge("witness_records", "Groups' histories whose last epoch is on record.",
              witness.size());
    out.counters("witness", values_of(witness.counters()), witness_counter_help);
}

}  // namespace pawl::hatcp
