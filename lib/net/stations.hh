#pragma once

#include <map>
#include <vector>

#include "lib/net/address.hh"
#include "lib/net/announcer.hh"
#include "lib/net/frame.hh"

namespace pawl {

// One end of a bump in the wire. The link's switch has learnt that the stations beyond the wire
// are at the serving node's port, and would go on sending there after that node had hung. So the
// serving node announces each of them, the idle nodes on the link listen, and the one that takes
// over announces the same stations from its own port.
class FarStations {
  public:
    static constexpr size_t capacity = 1024;

    // `tag` tells this end's announcements from any others.
    explicit FarStations(const MacAddress& tag) : tag_(tag) {}

    void set_serving(bool serving, Time now);
    // For a frame from the link. Returns whether it is to cross the wire.
    bool receive(Bytes frame, Time now);
    // For a frame that has crossed the wire, on its way to the link.
    void send(Bytes frame, Time now, std::vector<Frame>& to_link);

    void poll(Time now, std::vector<Frame>& to_link);
    Time next_deadline() const { return announcer_.next_deadline(); }

    size_t size() const { return heard_.size(); }
    uint64_t overflows() const { return overflows_; }
    uint64_t conflicts() const { return conflicts_; }

  private:
    static constexpr Duration period = 5s;

    bool is_announcement(Bytes frame) const;
    Frame announcement(const MacAddress& station) const;
    bool remember(const MacAddress& station, Time now);
    void forget_before(Time time);

    MacAddress tag_;
    bool serving_ = false;
    Announcer announcer_{period};
    std::map<MacAddress, Time> heard_;
    Time next_pruning_{};
    uint64_t overflows_ = 0;
    uint64_t conflicts_ = 0;
};

}  // namespace pawl
