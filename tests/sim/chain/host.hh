#pragma once

#include "lib/ftc/node.hh"
#include "tests/sim/chain/packet.hh"

namespace pawl::sim::chain {

class World;

// A machine, from power on to power off. It does for a Node what the elements do.
class Host final : private ftc::Wire {
  public:
    Host(World& world, const MacAddress& mac, unsigned number);

    bool is_on() const { return node_ != nullptr; }
    bool is_awake() const;
    void pause(Duration duration);
    void power_off();

    ftc::Node& node() { return *node_; }
    Time clock() const;
    const MacAddress& mac() const { return mac_; }
    const std::string& name() const { return name_; }
    uint64_t counter(std::string_view name) const;  // It outlasts the power.
    size_t held() const { return buffers_[0].size() + buffers_[1].size(); }
    size_t queued() const { return backlogs_[0] + backlogs_[1]; }

    // From an edge, or with no side from the ring.
    void deliver(Packet bytes, std::optional<ftc::Side> side);
    void resume(ftc::Epoch epoch);
    Time deadline() const;
    void run();

  private:
    struct Arrival {
        Packet bytes;
        std::optional<ftc::Side> side;
    };
    struct Rider {
        ftc::Ticket ticket;
        Packet packet;
    };
    // One thread's turn. Those of a run take their steps in any order.
    struct Batch {
        enum class Step : uint8_t { take, settle, dispatch, flush };

        Batch(ftc::Node& node, unsigned number) : turn(node.take_turn(number)), thread(number) {}

        ftc::Node::Turn turn;
        unsigned thread;
        Step step = Step::take;
        size_t taken = 0;
        std::vector<Rider> riders;
        ftc::Progress progress;
    };

    void send_frame(Bytes frame) override;
    size_t run_batches();
    bool advance(Batch& batch);
    std::optional<Rider> take(ftc::Worker& worker, Arrival arrival);
    void forward(ftc::Worker& worker, const Rider& rider);
    void offer(Rider& rider, uint64_t run);
    void advance_buffers(const ftc::Progress& progress);

    World& world_;
    MacAddress mac_;
    std::string name_;
    Duration origin_;
    std::unique_ptr<ftc::Node> node_;
    Metrics last_metrics_;
    std::vector<std::deque<Arrival>> queues_;  // By thread.
    std::array<size_t, 2> backlogs_{};
    std::array<ftc::Buffer<Packet>, 2> buffers_;

    unsigned position_ = 0;
    ftc::Epoch epoch_ = 0;
    Time paused_until_{};
    Time busy_until_{};
    Time wake_at_ = never;
    Time next_upkeep_ = never;
};

}  // namespace pawl::sim::chain
