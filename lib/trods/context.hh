#pragma once

#include "lib/net/interface.hh"
#include "lib/trods/counters.hh"
#include "lib/trods/objects.hh"
#include "lib/trods/record.hh"
#include "lib/trods/settings.hh"

namespace pawl::trods {

// What a connection needs of the server around it.
class Keeper {
  public:
    virtual ~Keeper() = default;
    // False if memcached cannot be asked. Otherwise the flow's connection gets saved() later.
    virtual bool save(const Record& record, bool is_slow_path) = 0;
    virtual void unsave(const Flow& flow) = 0;
    // False if there is no other server.
    virtual bool enrol(const Record& record) = 0;
    virtual void release(const Flow& flow) = 0;
    // Whether it is certain that no other server has been given this flow.
    virtual bool holds_lease(const Flow& flow) const = 0;
    // And that the lease of any that had it before has run out.
    virtual bool holds_only_lease(const Flow& flow) const = 0;
    virtual bool is_server_up() const = 0;
    virtual void note_refusal() = 0;
};

// What connections and their recoveries work with.
struct Context {
    const Settings& settings;
    const KeyedNumbers& numbers;
    const ObjectTable& objects;
    Counters& counters;
    Keeper& keeper;
    SegmentSink& wire;
    SegmentSink& kernel;

    Time now{};
    Duration wall{};
    Seq next_backend_start{};
};

}  // namespace pawl::trods
