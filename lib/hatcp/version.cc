#include "lib/hatcp/version.hh"

// Raise it with any change that makes a shard answer the same log differently. An upgrade test
// compiles this file alone with another value, and links it into a "next" build.
#ifndef PAWL_BEHAVIOUR_VERSION
#define PAWL_BEHAVIOUR_VERSION 6
#endif

namespace pawl::hatcp {

const uint32_t behaviour_version = PAWL_BEHAVIOUR_VERSION;

}  // namespace pawl::hatcp
