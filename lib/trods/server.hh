#pragma once

#include <memory>
#include <set>

#include "lib/base/readings.hh"
#include "lib/base/timer_wheel.hh"
#include "lib/net/flow_table.hh"
#include "lib/trods/connection.hh"
#include "lib/trods/membership.hh"
#include "lib/trods/memcached.hh"
#include "lib/trods/message.hh"
#include "lib/trods/recoveries.hh"
#include "lib/trods/registry.hh"

namespace pawl::trods {

// All of TRODS that runs in front of one web server. It works in rounds:
//
//     begin(now);  any of the receive functions, and the memcached client's;  finish();
class Server final : private Keeper {
  public:
    Server(const Settings& settings, channel::Incarnation self, Host& host, SegmentSink& kernel,
           Time now);

    // `wall` is the time since 1970.
    void begin(Time now, Duration wall);
    void receive_frame(const Frame& frame);
    void receive_from_kernel(const Slice& frame);
    void receive_datagram(MutableBytes datagram);
    void finish();
    Time next_deadline() const;

    Memcached& memcached() { return memcached_; }
    void set_objects(ObjectTable objects) { objects_ = std::move(objects); }

    // In server_report.cc.
    static const Readings<Server>& readings();
    void report(Exposition& out) const;

  private:
    using Id = FlowTable::Id;
    struct Slot {
        std::unique_ptr<Connection> connection;
        uint32_t generation = 0;
    };
    struct Stray {
        Flow flow;
        TcpHeader header;
        Slice payload;
    };

    // For its connections, in server_keeping.cc.
    bool save(const Record& record, bool is_slow_path) override;
    void unsave(const Flow& flow) override;
    bool enrol(const Record& record) override;
    void release(const Flow& flow) override;
    bool holds_lease(const Flow& flow) const override;
    bool holds_only_lease(const Flow& flow) const override;
    bool is_server_up() const override { return membership_.is_web_server_up(); }
    void note_refusal() override { membership_.note_web_server(false); }
    bool look_up(const Flow& flow);
    Slice seal(Message::Kind kind, const Record& record);
    void receive_message(Message message);
    void adopt(Record record);
    void follow_pool(const Membership::Change& change);
    void watch_memcached();

    std::optional<Id> find(const Flow& flow) const;
    void receive_segment(const Flow& flow, const TcpHeader& header, Slice payload);
    void receive_stray(const Stray& stray);
    void pass_plainly(const ParsedFrame& parsed, bool is_inward);
    bool make_room();
    Id add(std::unique_ptr<Connection> connection);
    // After each call of the connection. It may remove that.
    void advance(Id id);

    size_t connections() const { return slots_.size() - free_.size(); }
    // Why its clients would not outlive it, or nothing if they would.
    std::string_view weakness() const;
    Protection protection() const;
    void announce_protection();
    std::string status_json() const;
    Metrics counters() const;

    Settings settings_;
    Host& host_;
    Digest unused_digest_;
    Interface interface_;
    KeyedNumbers numbers_;
    ObjectTable objects_;
    Counters counters_;
    Context context_;
    std::vector<Frame> frames_;

    Membership membership_;
    Memcached memcached_;
    std::optional<bool> told_memcached_up_;
    bool told_degraded_ = false;
    Sealer sealer_;
    Registry registry_;
    Recoveries recoveries_;
    std::deque<Stray> strays_;
    // Since the pool last changed. A handover is repeated, and may outlast its connection.
    std::set<Flow::Key> taken_over_;

    std::vector<Slot> slots_;
    std::vector<Id> free_;
    FlowTable flows_;
    TimerWheel timers_;
    Id next_victim_ = 0;
};

}  // namespace pawl::trods
