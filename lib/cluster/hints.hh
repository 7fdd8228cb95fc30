#pragma once

#include <map>

#include "lib/net/flow.hh"

namespace pawl::cluster {

// The groups that moved connections were last found in, so that their frames need not go by way of
// their homes. A wrong or missing hint costs a detour and nothing else.
class Hints {
  public:
    static constexpr size_t max_size = 1 << 16;

    std::optional<uint16_t> find(const Flow& flow) const {
        if (groups_.empty()) return std::nullopt;
        const auto found = groups_.find(flow.key());
        return found == groups_.end() ? std::nullopt : std::optional(found->second);
    }
    // Nothing says when a connection has ended, so a full table starts afresh.
    void set(const Flow& flow, uint16_t group) {
        if (groups_.size() == max_size) groups_.clear();
        groups_[flow.key()] = group;
    }
    void erase(const Flow& flow) { groups_.erase(flow.key()); }

  private:
    std::map<Flow::Key, uint16_t> groups_;
};

}  // namespace pawl::cluster
