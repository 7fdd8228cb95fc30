// Offloaded handshakes and teardowns, and lazy control blocks.

#include "tests/sim/offload_fixture.hh"
#include "tests/sim/plain_host.hh"

namespace pawl::sim {
namespace {

// Answers a request, which is a number, with so many bytes, and closes.
class Counting final : public hatcp::Function {
  public:
    static hatcp::Service service() {
        return {sim::service.port, "counting", [] { return std::make_unique<Counting>(); }};
    }

    Slice answer(hatcp::Scheduler&, const Flow&, const Slice& request, size_t room) override {
        const Slice reply = reply_to(request);
        requests += reply.size() <= room;
        return reply.size() <= room ? reply : Slice();
    }
    std::unique_ptr<hatcp::Session> accept(hatcp::Sockets&, hatcp::Socket client) override {
        return std::make_unique<Client>(*this, client);
    }
    std::unique_ptr<hatcp::Session> restore_session(Reader& in) override {
        return std::make_unique<Client>(*this, in.read<hatcp::Socket>());
    }
    void save(Writer& out) const override { out(requests); }
    void restore(Reader& in) override { in(requests); }

    static std::string text_of(size_t size) {
        std::string text(size, 0);
        for (size_t at = 0; at < size; ++at) text[at] = static_cast<char>(at % 251);
        return text;
    }

    uint32_t requests = 0;

  private:
    static Slice reply_to(const Slice& request) {
        return Slice::copy_of(as_bytes(text_of(std::stoul(std::string(as_text(request.bytes()))))));
    }

    struct Client final : hatcp::Session {
        Client(Counting& owner, hatcp::Socket accepted) : function(owner), socket(accepted) {}
        void run(hatcp::Sockets& sockets) override {
            const Slice request = sockets.peek(socket);
            if (sockets.failure(socket) != tcp::Failure::none) return sockets.abort(socket);
            if (request.empty()) return;
            ++function.requests;
            // A leading blank stands for a caller that wants to see the bytes arrive.
            if (request.bytes()[0] == ' ') sockets.allow_teardown_offload(socket, false);
            sockets.write_shared(socket, reply_to(request));
            sockets.discard(socket);
            sockets.close(socket);
        }
        void save(Writer& out) const override { out(socket); }

        Counting& function;
        hatcp::Socket socket;
    };
};

class LightFlows : public OffloadFixture {
  protected:
    static constexpr acceltcp::Offloads lazy{.handshake = true, .teardown = true, .lazy = true};

    LightFlows() {
        serve(Counting::service());
        injector = &host;
    }

    static InterfaceConfig interface_at(uint32_t number) {
        const IpAddress address = IpAddress::v4(0x0a000000 + number);
        return {.address = {address, 24}, .mac = InterfaceConfig::virtual_mac(address)};
    }
    uint32_t requests() {
        return static_cast<const Counting&>(shard().sessions().function(0)).requests;
    }
    size_t held() {
        return shard().stack().open_count() + shard().accelerator().light_flows().flows().size();
    }

    void expect_answer(PlainHost::End& end, size_t size) {
        ASSERT_TRUE(world.run_until([&] { return end.finished || end.failed; }));
        EXPECT_TRUE(!end.failed && end.received == Counting::text_of(size)) << end.received.size();
        end.closing = true;
    }

    // A client that a test plays by hand. It is paused, so that its answers stay in its inbox.
    TcpHeader syn(uint32_t sequence = 1000) const {
        return {.sequence = Seq(sequence),
                .flags = TcpHeader::syn,
                .window = 60000,
                .mss = 1460,
                .sack_permitted = true,
                .timestamps = TcpHeader::Timestamps{Seq(sequence), Seq()}};
    }
    // The segments that have reached it since the last call.
    std::vector<TcpHeader> heard() {
        world.run_for(5ms);
        std::vector<TcpHeader> headers;
        for (const Machine::Arrival& arrival : std::exchange(host.inbox, {})) {
            const ParsedFrame parsed(arrival.frame.data.bytes());
            if (parsed.kind == ParsedFrame::Kind::tcp &&
                parsed.ip.destination == by_hand.local.address)
                headers.push_back(parsed.tcp);
        }
        return headers;
    }
    TcpHeader shake_hands(uint32_t sequence = 1000) {
        // So that the nodes know its link address.
        if (host.paused_until != never) expect_answer(host.connect(service, "1"), 1);
        world.run_for(5ms);
        host.paused_until = never;
        heard();
        inject(by_hand, syn(sequence));
        const TcpHeader answer = heard().at(0);
        return {.sequence = answer.acknowledgment,
                .acknowledgment = answer.sequence + 1,
                .flags = TcpHeader::ack,
                .window = 60000,
                .timestamps = TcpHeader::Timestamps{
                    Seq(sequence + 1), answer.timestamps.value_or(TcpHeader::Timestamps()).value}};
    }

    PlainHost host{world.network, interface_at(30), Secret({1})};
    const Flow by_hand{{interface_at(30).address.address, 999}, service};
};

TEST_F(LightFlows, AFloodCostsNoMemoryAndNoLogWhileRealClientsConnect) {
    ASSERT_TRUE(world.start());
    uint64_t mirrored = 0;
    a.tap = [&](const Endpoint&, Bytes datagram) { mirrored += datagram.size(); };
    PlainHost old(world.network, interface_at(31), Secret({2}), {.timestamps = false});
    for (const bool has_timestamps : {true, false}) {
        for (uint32_t count = 0; count < 20'000; ++count) {
            if (count == 10'000) mirrored = 0;
            TcpHeader header = syn(count);
            if (!has_timestamps) header.timestamps.reset();
            inject({{IpAddress::v4(0x0b000000 + count), 5000}, service}, header);
            if (count % 100 == 0) world.run_for(1ms);
        }
        EXPECT_LT(mirrored, 10'000U);
        EXPECT_LE(shard().stack().open_count(), has_timestamps ? 0U : 1024U);
        expect_answer(host.connect(service, "5000"), 5000);
        expect_answer(old.connect(service, "5000"), 5000);
    }
    // All but the first client without timestamps, which the host had room for.
    EXPECT_EQ(counters().cookies_accepted, 3U);
}

TEST_F(LightFlows, ForgedAndExpiredCookiesCreateNothingAndAreCounted) {
    ASSERT_TRUE(world.start());
    const TcpHeader real = shake_hands();
    const size_t before = held();
    for (unsigned bit = 0; bit < 32; ++bit) {
        TcpHeader forged = real;
        forged.timestamps = {
            Seq(), Seq(real.timestamps.value_or(TcpHeader::Timestamps()).echo.value() ^ 1U << bit)};
        inject(by_hand, forged, "1");
    }
    TcpHeader forged = real;
    forged.acknowledgment += 1;
    inject(by_hand, forged, "1");
    inject({{by_hand.local.address, 998}, service}, real, "1");
    world.run_for(10ms);
    EXPECT_EQ(counters().cookies_rejected, 34U);
    EXPECT_EQ(held(), before);

    world.run_for(2 * acceltcp::cookie_period);
    inject(by_hand, real, "1");
    world.run_for(10ms);
    EXPECT_EQ(counters().cookies_rejected, 35U);
    EXPECT_EQ(requests(), 1U);
}

TEST_F(LightFlows, ACookieOutlivesItsKeyAndTwoPrimaries) {
    for (NodeHost& node : world.nodes) node.shard.placement.count = 3;
    ASSERT_TRUE(world.start());
    world.run_for(acceltcp::cookie_period - 2s);
    const TcpHeader ack = shake_hands();
    host.paused_until = {};  // The nodes test their links by asking for its address.
    for (int round = 0; round < 2; ++round) {
        power_off_primary();
        rejoin();
    }
    world.run_for(4s);
    host.paused_until = never;
    heard();
    inject(by_hand, ack, "7");
    EXPECT_TRUE(heard().at(0).has(TcpHeader::fin));
}

TEST_F(LightFlows, OnlyTheFirstSegmentOpensAConnectionAndOnlyOnce) {
    ASSERT_TRUE(world.start());
    const TcpHeader first = shake_hands();
    TcpHeader second = first;
    second.sequence += 1;
    inject(by_hand, second, "0");
    EXPECT_TRUE(heard().empty());

    inject(by_hand, first, "7");
    EXPECT_TRUE(heard().at(0).has(TcpHeader::fin));
    inject(by_hand, {.sequence = second.sequence, .flags = TcpHeader::rst});
    for (int late = 0; late < 40; ++late) {
        world.run_for(1s);
        inject(by_hand, first, "7");
    }
    EXPECT_EQ(requests(), 2U);
    EXPECT_EQ(held(), 1U);  // The first client's TIME_WAIT.
}

TEST_F(LightFlows, TheHostStacksOwnCookieOpensAConnectionOnlyOnce) {
    serve(Counting::service(), {});
    for (NodeHost& node : world.nodes) node.shard.tcp.max_half_open = 0;
    ASSERT_TRUE(world.start());
    const TcpHeader first = shake_hands();
    inject(by_hand, first, "7");
    heard();
    inject(by_hand, {.sequence = first.sequence + 1, .flags = TcpHeader::rst});
    for (int late = 0; late < 13; ++late) {
        world.run_for(10s);
        inject(by_hand, first, "7");
    }
    heard();
    EXPECT_EQ(requests(), 2U);
    EXPECT_EQ(held(), 0U);
}

TEST_F(LightFlows, ACopyOfTheHandshakeOpensNothingIfWeDeclinedItsTimestamps) {
    serve(Counting::service(), {});
    for (NodeHost& node : world.nodes) {
        node.shard.tcp.max_half_open = 0;
        node.shard.tcp.timestamps = false;
    }
    ASSERT_TRUE(world.start());
    TcpHeader first = shake_hands();
    first.timestamps.reset();
    inject(by_hand, first, "7");
    heard();
    inject(by_hand, {.sequence = first.sequence + 1, .flags = TcpHeader::rst});
    inject(by_hand, syn());
    inject(by_hand, first, "7");
    heard();
    EXPECT_EQ(requests(), 2U);
}

TEST_F(LightFlows, ASynThatTheHostAlsoAnswersNeitherResetsNorRepeatsItsConnection) {
    ASSERT_TRUE(world.start());
    const TcpHeader first = shake_hands();
    // As a successor does with the frames that it has snooped.
    const auto give_syn_to_host = [&](TcpHeader copy) {
        copy.source_port = by_hand.local.port;
        copy.destination_port = service.port;
        const Frame frame = tcp_frame(a.shard.interface.mac, {}, by_hand, copy);
        a.node().group().shard_lane(0).writer().add_frame(frame.data, true);
        return heard().size();
    };
    EXPECT_EQ(give_syn_to_host(syn()), 1U);
    TcpHeader second = first;
    second.sequence += 1;
    inject(by_hand, second);
    EXPECT_TRUE(heard().empty());
    inject(by_hand, first, "7");
    EXPECT_TRUE(heard().at(0).has(TcpHeader::fin));

    inject(by_hand, {.sequence = second.sequence, .flags = TcpHeader::rst});
    heard();
    EXPECT_EQ(give_syn_to_host(syn()), 0U);
    inject(by_hand, first, "7");
    heard();
    EXPECT_EQ(requests(), 2U);
    TcpHeader of_another_host = syn();
    of_another_host.timestamps = {Seq() - 1'000'000, Seq()};
    EXPECT_EQ(give_syn_to_host(of_another_host), 1U);
}

TEST_F(LightFlows, AClientMayUseItsPortAgainWhateverStateItLeft) {
    ASSERT_TRUE(world.start());
    const TcpHeader abandoned = shake_hands();
    inject(by_hand, abandoned);
    // The first is another host behind the same NAT, whose clock is far behind.
    for (const uint32_t start : {0U - 1'000'000, 1500U, 2000U}) {
        inject(by_hand, shake_hands(start), "7");
        EXPECT_TRUE(heard().at(0).has(TcpHeader::fin));
    }
    inject(by_hand, abandoned, "7");
    world.run_for(10ms);
    EXPECT_EQ(requests(), 4U);
    EXPECT_EQ(shard().sessions().size(), 0U);
}

TEST_F(LightFlows, ACopyOpensNothingWhileItsResetSessionIsStillDraining) {
    serve(hatcp::Proxy::service(service.port, {backend}));
    ASSERT_TRUE(world.start());
    world.server.paused_until = host.paused_until = never;
    const TcpHeader first = shake_hands();
    inject(by_hand, first, "request");
    inject(by_hand, {.sequence = first.sequence + 7, .flags = TcpHeader::rst});
    heard();
    inject(by_hand, first, "request");
    heard();
    EXPECT_EQ(shard().sessions().size(), 1U);
    EXPECT_EQ(counters().cookies_accepted, 1U);
}

TEST_F(LightFlows, TheHostTakesOverForAServerThatSpeaksFirst) {
    for (const bool splice : {false, true}) {
        World own({.offloads = {.handshake = true, .splice = splice}});
        ASSERT_TRUE(own.start());
        for (int client = 0; client < 3; ++client) {
            own.client.connect(service, {.answers = true});
            ASSERT_EQ(own.finish(), "");
        }
        EXPECT_EQ(accelerator_of(own).counters().cookies_accepted, 1U);
    }
}

TEST_F(LightFlows, TeardownIsOffloadedUnderThePapersThreeConditions) {
    for (NodeHost& node : world.nodes) node.shard.offload_limits.light_flows = 1;
    ASSERT_TRUE(world.start());
    const auto is_offloaded_at_close = [&](const std::string& request) {
        const uint64_t before = counters().teardowns;
        const uint32_t served = requests();
        PlainHost::End& end = host.connect(service, request);
        world.run_until([&] { return requests() > served; });
        const bool offloaded = counters().teardowns > before;
        EXPECT_EQ(shard().stack().open_count(), offloaded ? 0U : 1U);
        expect_answer(end, std::stoul(request));
        world.run_for(10ms);
        return offloaded;
    };
    EXPECT_TRUE(is_offloaded_at_close("10000"));
    EXPECT_FALSE(is_offloaded_at_close("100000"));
    EXPECT_FALSE(is_offloaded_at_close(" 10"));

    const PlainHost::End& lingerer = host.connect(service, "1");
    world.run_until([&] { return lingerer.finished; });
    EXPECT_FALSE(is_offloaded_at_close("10"));
    EXPECT_GT(counters().light_flow_overflows, 0U);
    world.run_for(3min);
    EXPECT_EQ(held(), 0U);
}

TEST_F(LightFlows, OffloadedRepliesSurviveLossANarrowPathAndTakeovers) {
    serve(Counting::service(), lazy);
    ASSERT_TRUE(world.start());
    world.network.data.loss_percent = 10;
    host.path_mtu = 1000;
    for (int round = 0; round < 4; ++round) {
        std::vector<PlainHost::End*> ends(50);
        for (PlainHost::End*& end : ends) end = &host.connect(service, "12000");
        time_until(
            [&] { return shard().accelerator().light_flows().count(tcp::State::fin_wait_1) > 5; });
        power_off_primary();
        rejoin();
        for (PlainHost::End* end : ends) expect_answer(*end, 12000);
    }
    EXPECT_EQ(requests(), 200U);
    EXPECT_GT(counters().lazy_answers, 100U);
    EXPECT_GT(counters().teardown_retransmits, 100U);
}

TEST_F(LightFlows, StrayResetsAndFinsLeaveATeardownAlone) {
    ASSERT_TRUE(world.start());
    TcpHeader header = shake_hands();
    inject(by_hand, header, "7");
    heard();
    for (const uint32_t offset : {2U, 1U << 30}) {
        inject(by_hand, {.sequence = header.sequence + offset, .flags = TcpHeader::rst});
    }
    header.sequence += 1U << 30;
    header.flags |= TcpHeader::fin;
    inject(by_hand, header);
    heard();
    EXPECT_EQ(counters().stray_resets, 2U);
    EXPECT_EQ(counters().stray_fins, 1U);
    world.run_for(1500ms);
    EXPECT_TRUE(heard().at(0).has(TcpHeader::fin));
}

TEST_F(LightFlows, ALazyConnectionGetsAControlBlockOnlyIfItNeedsOne) {
    serve(Counting::service(), lazy);
    ASSERT_TRUE(world.start());
    expect_answer(host.connect(service, "100"), 100);
    EXPECT_EQ(shard().stack().id_limit() + shard().sessions().id_limit(), 0U);

    PlainHost::End& silent = host.connect(service);
    world.run_for(900ms);
    EXPECT_EQ(shard().stack().id_limit(), 0U);
    world.run_for(200ms);
    EXPECT_EQ(shard().sessions().size(), 1U);
    silent.unsent = "100";
    expect_answer(silent, 100);
    expect_answer(host.connect(service, "100000"), 100'000);
    EXPECT_EQ(counters().lazy_connections, 3U);
    EXPECT_EQ(counters().lazy_answers, 1U);
}

}  // namespace
}  // namespace pawl::sim
