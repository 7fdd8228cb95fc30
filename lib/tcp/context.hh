#pragma once

#include "lib/net/interface.hh"
#include "lib/tcp/config.hh"
#include "lib/tcp/counters.hh"

namespace pawl::tcp {

// All that a connection may see of the world, shared so that each connection stays small.
struct Context {
    Config config;
    SegmentSink& sink;
    Counters counters{};
    Time now{};
    bool memory_short = false;
};

}  // namespace pawl::tcp
