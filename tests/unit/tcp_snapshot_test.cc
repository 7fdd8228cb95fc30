// A stack that is restored from a snapshot behaves like its original.

#include <memory>

#include "lib/tcp/stack_loader.hh"
#include "tests/sim/random.hh"
#include "tests/unit/tcp_fixture.hh"

namespace pawl::tcp {
namespace {

// One random round for a host. Equal seeds and equal hosts give equal rounds.
class RandomRound {
  public:
    RandomRound(Host& host, sim::Random random) : host_(host), random_(random) {}

    // `heard` holds segments that the host has sent, for the peer to answer.
    void run(const std::vector<Host::Sent>& heard) {
        const int64_t longest = random_.percent(2) ? 700'000 : random_.pick({0, 1, 20, 300});
        host_.now += 1ms * random_.between(0, longest);
        host_.round(
            [&] {
                if (random_.percent(1)) host_.stack.take_over();
                for (uint64_t left = random_.between(0, 3); left > 0; --left) input(heard);
            },
            [&] { application(); });
    }

  private:
    Seq near(Seq base) {
        if (random_.percent(65)) return base;
        if (random_.percent(5)) return base + (1U << 31) - 2 + random_.between(0, 4);
        const uint64_t reach = random_.pick({2, 300, 3000, 70'000});
        return base + random_.between(0, 2 * reach) - reach;
    }
    Seq in_flight(const Sender& sender) {
        return sender.unacknowledged() + random_.between(0, sender.outstanding());
    }
    Stack::Id any_held() { return host_.held[random_.next() % host_.held.size()]; }

    void input(const std::vector<Host::Sent>& heard) {
        Flow flow{Host::service, Host::peer};
        TcpHeader header{.flags = TcpHeader::ack};
        if (!host_.held.empty() && random_.percent(85)) {
            const Connection& connection = host_.stack.connection(any_held());
            const Sender& sender = connection.sender();
            flow = connection.flow();
            if (random_.percent(1)) {
                const Seq quoted = in_flight(sender);
                return host_.stack.packet_too_big(flow, quoted, random_.between(0, 1600));
            }
            if (connection.state() == State::syn_sent) header.flags |= TcpHeader::syn;
            header.sequence = near(connection.receiver().next());
            header.acknowledgment =
                near(random_.pick({sender.unacknowledged(), in_flight(sender), sender.next()}));
            for (uint64_t left = random_.pick({0, 0, 1, 3}); left > 0; --left) {
                header.add_sack({near(in_flight(sender)), near(in_flight(sender))});
            }
        } else if (!heard.empty() && random_.percent(70)) {
            const Host::Sent& sent = heard[random_.next() % heard.size()];
            flow = sent.flow;
            header.sequence = sent.header.acknowledgment;
            header.acknowledgment = sent.header.sequence + sent.size + random_.pick({0, 1, 1});
        } else {
            flow.remote.port += random_.between(0, 5);
            header.sequence = near(Seq(UINT32_MAX - 500));
            header.flags = TcpHeader::syn;
        }
        decorate(header);
        host_.receive(flow, header, random_.pick({0, 0, 0, 1, 100, 1000, 3000}));
    }

    void decorate(TcpHeader& header) {
        if (random_.percent(1)) header.flags |= TcpHeader::fin;
        if (random_.percent(1)) header.flags = random_.between(0, 31);
        header.window = random_.pick({0, 1, 700, 9000, 65535, 65535, 65535, 65535, 65535, 65535});
        const Seq clock = Seq() + to_milliseconds(host_.now - Time());
        if (random_.percent(50)) header.timestamps = {clock - random_.between(0, 5), near(clock)};
        if (!header.has(TcpHeader::syn)) return;
        header.mss = random_.pick({0, 536, 1460, 65535});
        header.sack_permitted = random_.percent(70);
        if (random_.percent(70)) header.window_scale = random_.pick({0, 2, 14});
    }

    void application() {
        if (host_.held.size() < 2 && random_.percent(10)) host_.connect();
        if (host_.held.empty()) return;
        const Stack::Id id = any_held();
        const Connection& connection = host_.stack.connection(id);
        if (random_.percent(30)) host_.read(id, random_.pick({1, 2000, 100'000}));
        if (connection.state() == State::closed || random_.percent(1)) return host_.release(id);
        if (connection.sender().finishing()) return;
        const size_t space = connection.sender().space(host_.stack.context());
        if (random_.percent(40)) host_.write(id, std::min<size_t>(space, random_.pick({9, 6000})));
        if (random_.percent(1)) host_.stack.touch(id).sender().finish();
    }

    Host& host_;
    sim::Random random_;
};

Config random_config(sim::Random& random) {
    return {
        .mss = random.pick<uint16_t>({536, 1460, 8960}),
        .segmentation_offload = random.percent(70),
        .congestion_control = random.pick({CongestionControl::cubic, CongestionControl::new_reno}),
        .receive_buffer = random.pick({4096U, 4U << 20}),
        .send_buffer = random.pick({4096U, 50'000U}),
        .memory = random.pick({20'000U, 1U << 30}),
        .max_connections = 4,
        .max_half_open = random.pick({0U, 2U}),
        .max_time_wait = 2,
        .keep_alive = random.pick({0s, 20s})};
}

std::unique_ptr<Host> restored_from(const Host& host, const Config& config) {
    Writer head;
    host.stack.save_head(head);
    RecordWriter records;
    for (Stack::Sweep sweep = host.stack.sweep(records, {1, 2}); sweep.step();) {
    }

    auto twin = std::make_unique<Host>(config);
    Stack::Loader loader(twin->stack, [](Stack::Id) {});
    Reader head_in(head.bytes());
    loader.read_head(head_in);
    head_in.expect_end();
    for (RecordReader reader; !records.empty();) {
        reader.add(records.take_block().bytes(), [&](uint8_t kind, Reader& in) {
            kind == 1 ? loader.read_connection(in) : loader.read_free_ids(in);
        });
    }
    loader.finish();
    twin->now = host.now;
    twin->held = host.held;
    return twin;
}

// The last round's output, and the state of one connection.
std::vector<uint8_t> behaviour(const Host& host, uint64_t turn) {
    Writer out(Writer::Payload::size_only);
    for (const Host::Sent& sent : host.sent) {
        std::array<uint8_t, TcpHeader::max_size> wire{};
        sent.header.write(wire);
        out(sent.flow, wire, sent.size, sent.segment_size);
    }
    host.stack.audit(out, turn);
    return {out.bytes().begin(), out.bytes().end()};
}

void expect_a_timer_for_work_owed(const Host& host, const Config& config) {
    for (const Stack::Id id : host.held) {
        const Connection& connection = host.stack.connection(id);
        const Sender& sender = connection.sender();
        if (connection.state() == State::closed) continue;
        if (sender.queue().empty() && sender.finishing() == sender.finished()) continue;
        EXPECT_TRUE(connection.deadline(config) != never) << to_string(connection.state());
    }
}

TEST(TcpSnapshot, ARestoredTwinMatchesItsOriginalUnderRandomSegments) {
    uint64_t recoveries = 0;
    for (uint64_t seed = 1; seed <= 60; ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        sim::Random random(seed);
        const Config config = random_config(random);
        Host host(config);
        auto twin = restored_from(host, config);
        std::vector<Host::Sent> heard;
        for (uint64_t turn = 0; turn < 1000; ++turn) {
            if (random.percent(5)) twin = restored_from(host, config);
            const sim::Random dice(random.next());
            RandomRound(host, dice).run(heard);
            RandomRound(*twin, dice).run(heard);
            if (!host.sent.empty()) heard = host.sent;
            expect_a_timer_for_work_owed(host, config);
            ASSERT_TRUE(behaviour(host, turn) == behaviour(*twin, turn)) << "round " << turn;
            ASSERT_FALSE(HasFailure()) << "round " << turn;
        }
        recoveries += host.stack.counters().fast_recoveries;
    }
    EXPECT_GT(recoveries, 100);  // The segments were valid enough to reach deep states.
}

}  // namespace
}  // namespace pawl::tcp
