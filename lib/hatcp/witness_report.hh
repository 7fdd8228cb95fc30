#pragma once

#include "lib/base/exposition.hh"
#include "lib/base/readings.hh"
#include "lib/hatcp/witness.hh"

// What operators see of a witness.

namespace pawl::hatcp {

// The role, the number of records, the status in JSON, and every counter.
const Readings<Witness>& witness_readings();

void report_witness(const Witness& witness, Exposition& out);

}  // namespace pawl::hatcp
