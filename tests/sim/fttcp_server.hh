#pragma once

#include <deque>
#include <functional>

#include "lib/fttcp/server.hh"
#include "lib/tcp/stack.hh"
#include "tests/sim/checker.hh"
#include "tests/sim/network.hh"

namespace pawl::sim {

class MemoryDisk final : public fttcp::Disk {
  public:
    void write(uint64_t offset, Bytes bytes) override;
    size_t read(uint64_t offset, MutableBytes out) override;
    uint64_t size() override { return file.size(); }
    void free_before(uint64_t offset) override;
    void clear() override { file.clear(); }

    std::vector<uint8_t> file;
    bool is_broken = false;
};

// A segment as a kernel puts it on its device.
Slice kernel_frame(const Flow& flow, const TcpHeader& header, const Payload& payload);

// A wrapped server, with Pawl's own TCP for its kernel. What it answers on a connection depends on
// a random number, on the order of its accepts and on the lengths of all its reads so far.
class FakeServer final : public fttcp::Server, public Machine {
  public:
    struct Answer {
        Checker* checker = nullptr;
        Checker::End end = 0;
        uint64_t length = 0;
    };
    struct Session {
        Flow flow;
        tcp::Stack::Id socket = 0;
        uint64_t luck = 0;
        Answer answer{};
        std::vector<uint8_t> input{};
        size_t read = 0;  // The rest of the input is for a read that is being replayed.
        uint64_t written = 0;
        Time not_before{};
        bool at_end = false;
        bool has_shut_down = false;
        bool is_closed = false;
    };
    struct Setup {
        Endpoint address;
        tcp::Config tcp{};
        bool closes_first = true;
        Duration replay_pause{};  // The most between two calls.
        unsigned device_loss_percent = 0;
        bool diverges = false;  // It replays into other answers.
        // Gives the same for the same key, on every node.
        std::function<Answer(const Flow&, uint64_t key)> answer_for{};
    };

    FakeServer(Network& network, Random& random, Setup setup);

    // Its kernel then closes every socket.
    void crash();
    const std::deque<Session>& sessions() const { return run_->sessions; }
    std::function<void()> wake_node;

    void run(Time now) override;
    Time deadline() const override;

    void start_recording() override { start(true); }
    void start_replaying() override { start(false); }
    void go_live(Duration /*clock_offset*/) override;
    void stop() override { run_.reset(); }
    Health health() override { return run_ ? run_->health : Health(); }
    void carry_on() override {}
    void send(const Flow& flow, const TcpHeader& header, const Payload& payload) override;
    Slice receive() override;
    Calls take_calls() override;
    bool give_calls(Bytes records) override;
    uint64_t calls_replayed() const override { return run_->replayed * Call::size; }
    uint64_t accepts_wanted() const override { return run_->accepts_wanted; }
    uint64_t take_refusals() override { return 0; }

  private:
    struct Call {
        enum class Kind : uint8_t { accept, read, end, write, shut_down, close };
        static constexpr size_t size = 13;

        Kind kind{};
        uint32_t session = 0;
        uint64_t value = 0;

        void fields(auto& archive) { archive(kind, session, value); }
    };
    struct Segment {
        Flow flow;
        TcpHeader header;
        Slice payload;
    };
    struct Run final : SegmentSink {
        Run(const tcp::Config& tcp, Random& random)
            : secret(random.bytes<16>()),
              clock_offset(random.between(0us, 2000h)),
              stack(tcp, secret, *this) {}
        void send(const Flow& flow, const TcpHeader& header, const Payload& payload) override {
            output.push_back(kernel_frame(flow, header, payload));
        }

        Secret secret;
        Duration clock_offset;
        tcp::Stack stack;
        std::vector<Segment> input;
        std::deque<Slice> output;
        std::deque<tcp::Stack::Id> backlog;

        Health health;
        bool is_live = false;
        Time due{};
        Time next_replay{};
        std::deque<Session> sessions;
        uint64_t history = 0;

        Writer records;
        std::vector<Flow> accepted;
        std::deque<Call> to_replay;
        uint64_t replayed = 0;
        uint64_t accepts_wanted = 0;
    };

    void start(bool live);
    void fill_backlog();
    void serve(Time now);
    void serve(uint32_t index, Time now);
    void record(const Call& call);
    void replay(Time now);
    bool could_make(const Call& call) const;
    // False if it must wait for the kernel.
    bool make(const Call& call);
    bool accept(uint64_t value);
    bool read(Session& session, size_t size);
    void choose_answer(Session& session);

    Network& network_;
    Random& random_;
    Setup setup_;
    std::unique_ptr<Run> run_;
};

}  // namespace pawl::sim
