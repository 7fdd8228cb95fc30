#pragma once

#include <deque>
#include <functional>

#include "lib/base/metrics.hh"
#include "lib/ftc/buffer.hh"
#include "lib/ftc/plan.hh"
#include "lib/ftc/repair.hh"
#include "lib/state/upkeep.hh"

namespace pawl::ftc {

struct NodeConfig {
    Shape shape;
    std::string chain;  // Keeps apart the chains that share a key.
    channel::SharedKey key{};
    channel::Incarnation incarnation = 0;
    Endpoint control;
    MacAddress mac{};
    uint8_t middleboxes = UINT8_MAX;  // A bit for each that this node can run.
    unsigned threads = 1;
    std::function<void(std::string_view)> log = [](std::string_view) {};
};

enum class Phase : uint8_t {
    spare,     // It has no state.
    fenced,    // It has stopped, for a recovery.
    fetching,  // It lacks some of the state for its position.
    ready,     // It waits to resume, or as a donor to retire.
    running,
};
std::string_view to_string(Phase phase);

// A group's state that a node must fetch, and the nodes that have it, best first.
struct Fetch {
    unsigned group;
    std::vector<Endpoint> sources;
};

// One machine of a chain, through all its epochs. Any thread may call any method.
class Node {
  public:
    // One thread's use of the data plane for one batch. Nothing can stop the node meanwhile.
    class Turn {
      public:
        // Null unless the node is running.
        Worker* worker() const { return worker_; }
        Counters& counters() const { return counters_; }
        // In place of the worker's own.
        Progress settle() const;
        void flush(Time now, Wire& wire) const;

      private:
        friend class Node;
        Turn(Node& node, unsigned thread);

        Node& node_;
        std::lock_guard<std::mutex> lock_;
        Worker* worker_;
        Counters& counters_;
    };
    struct Status {
        Phase phase;
        Epoch epoch;  // The highest that it has been fenced for.
        std::optional<unsigned> position;
        bool is_confirmed;  // The whole ring has answered lately.
        size_t logs;
    };

    explicit Node(NodeConfig config);

    const NodeConfig& config() const { return config_; }

    // The data plane.
    Turn take_turn(unsigned thread) { return {*this, thread}; }
    // Does what is due by the clock. It is also how a recovery's effects reach the buffers.
    Progress poll(Time now, Wire& wire);
    Time next_deadline() const { return deadline_.load(std::memory_order_relaxed); }
    // Whether this node is taking packets from that side.
    bool serves(Side side, Time now) const {
        return now < serves_until_[static_cast<size_t>(side)].load(std::memory_order_relaxed);
    }
    // Returns false, without doing it, unless this node is running that middlebox.
    bool do_upkeep(unsigned thread, uint8_t middleboxes, Time now, Wire& wire,
                   const std::function<void(state::Upkeep&)>& chore);

    // Recovery, in this order: fence every node, configure every node, retire the donors, and
    // resume the ring. After any failure, start again with a higher epoch. All may throw Refusal.
    Report report();  // For checking a roster beforehand, with Plan.
    Report fence(Epoch epoch);
    std::vector<Fetch> configure(Epoch epoch, const Roster& roster);
    void retire(Epoch epoch);
    // The host must poll() soon afterwards.
    void resume(Epoch epoch, Time now);

    // A fetch: partitions 0 to 255 from a source's save_partition() go, in order, to
    // Download::add(), and then the download goes to install().
    class Download {
      public:
        bool is_complete() const { return partitions_ == state::partition_count; }
        void add(Bytes partition);  // Throws DecodeError.

      private:
        friend class Node;
        explicit Download(uint64_t seed) : store_(std::make_shared<state::Store>(seed)) {}

        std::shared_ptr<state::Store> store_;
        size_t partitions_ = 0;
        Stamp prefix_ = 0;
    };
    Download start_download() const { return Download(store_seed_); }
    // Returns false if this node is fenced for the epoch but not yet configured: ask again.
    bool save_partition(Epoch epoch, unsigned group, size_t partition, Writer& out);
    void install(Epoch epoch, unsigned group, Download download);

    Status status(Time now);
    Metrics metrics();
    // Null if this node has no copy.
    std::shared_ptr<state::Store> store(unsigned group);

  private:
    struct alignas(64) Seat {
        explicit Seat(unsigned thread) : transaction(thread) {}

        std::mutex mutex;
        state::Transaction transaction;
        Counters counters;
        std::optional<Worker> worker;
    };

    void with_all_seats(auto work) {
        for (Seat& seat : seats_) seat.mutex.lock();
        work();
        for (Seat& seat : seats_) seat.mutex.unlock();
    }
    void stop();
    void forget_state();
    void expect(Epoch epoch, Phase phase) const;
    std::optional<Post> find_post(const Roster& roster) const;
    void renumber(Epoch epoch);
    void add_replica(unsigned group, std::shared_ptr<state::Store> store, Stamp prefix);
    void keep_state(const Plan& plan);
    Report make_report();
    void note_if_ready();
    void wake_by(Time time);
    void publish_lease(Time until);
    void announce_protection(Time now);

    const NodeConfig config_;
    uint64_t frame_seed_ = 0;
    uint64_t store_seed_ = 0;

    std::mutex mutex_;  // Guards what follows, and is taken before any seat's.
    Phase phase_ = Phase::spare;
    Epoch epoch_ = 0;
    Epoch configured_ = 0;
    std::vector<channel::Incarnation> keepers_;
    bool is_donor_ = false;
    std::optional<Post> post_;
    Epoch numbering_ = 0;
    Replicas replicas_;
    std::optional<Repair> repair_;
    bool was_confirmed_ = false;

    // These change only while every seat is locked too.
    std::optional<Ring> ring_;
    uint64_t run_ = 0;
    std::deque<Seat> seats_;

    std::atomic<Time> deadline_ = never;
    std::array<std::atomic<Time>, 2> serves_until_{};
};

}  // namespace pawl::ftc
