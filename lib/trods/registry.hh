#pragma once

#include <functional>
#include <map>

#include "lib/trods/pool.hh"
#include "lib/trods/record.hh"

namespace pawl::trods {

// Records of connections that are not this server's, each until the server that should have the
// connection has been given it: other servers' long downloads, and its own that have moved.
class Registry {
  public:
    using HandOver = std::function<void(const Endpoint& owner, const Record& record)>;

    explicit Registry(size_t limit) : limit_(limit) {}

    // False if it is full.
    bool hold(const Endpoint& origin, Record record, Time now);
    void release(const Endpoint& origin, const Flow& flow);
    // Makes the deadline now.
    void note_change() { sweep_at_ = {}; }
    void poll(const Pool& pool, Time now, const HandOver& hand_over);
    Time next_deadline() const { return entries_.empty() ? never : sweep_at_; }
    size_t size() const { return entries_.size(); }

  private:
    struct Entry {
        Endpoint origin;
        Record record;
        Time held_at;
        unsigned handovers = 0;
    };

    size_t limit_;
    std::map<Flow::Key, Entry> entries_;
    Time sweep_at_{};
};

// For so long, a record is of use without being written again.
inline Duration lifetime_of(const Record& record) {
    return record.response && record.response->is_huge() ? 3s : 120s;
}

}  // namespace pawl::trods
