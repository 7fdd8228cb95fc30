// The sync link: datagrams from a stranger, and messages behind a valid tag.

#include "lib/channel/log_receiver.hh"
#include "lib/hatcp/report.hh"
#include "tests/fuzz/meddler.hh"
#include "tests/sim/cluster_world.hh"

namespace pawl::fuzz {
namespace {

const channel::Identity log_writer{{1}, {2}, 3};
const channel::Identity log_reader{{1}, {2}, 4};

struct Datagrams final : channel::Wire {
    void send_sync(const Endpoint&, Bytes datagrams, size_t size) override {
        for_each_piece(datagrams, size,
                       [&](Bytes one) { sent.emplace_back(one.begin(), one.end()); });
    }
    std::vector<Buffer> sent;
};

// Edits without the key may cost time, and nothing else.
void run_log(Input& input) {
    Datagrams forth;
    Datagrams back;
    uint64_t retransmits = 0;
    channel::LogSender sender(log_writer, forth, {log_reader.self, {}, 1},
                              {size_t{128} + input.byte(), input.flag()}, 80ms, retransmits);
    channel::LogReceiver receiver(log_reader, back, {log_writer.self, {}, 1});
    Edits edits(input, 2);
    std::string sent;
    for (const Input& step : input.steps()) {
        const Slice part = Slice::copy_of(step.rest());
        const channel::Record record{part, {part.size() % 4, Slice::copy_of(Buffer(100, 'b'))}};
        sender.append(record);
        sent += encoded(record.control, record.bulk);
    }
    std::string received;
    Time now(1s);
    const auto deliver = [&](Datagrams& wire, uint8_t kind, auto& end) {
        for (const Buffer& original : std::exchange(wire.sent, {})) {
            Buffer datagram = original;
            edits.change(kind, datagram);
            const bool is_intact = datagram == original;
            const auto envelope = channel::Envelope::parse(datagram);
            require((envelope && end.receive(*envelope, datagram, now)) == is_intact,
                    "just the intact datagrams are taken");
        }
    };
    for (int round = 0; round < 1200 && sender.backlog() > 0; ++round, now += 20ms) {
        sender.transmit(now);
        deliver(forth, 0, receiver);
        receiver.acknowledge();
        deliver(back, 1, sender);
    }
    for (const auto& record : receiver.take_records())
        received += encoded(record.control, record.bulk);
    require(received == sent, "a log arrives whole and in order");
}

// Its saved state, and then datagrams for it: as they are, and as the body of a plea.
void run_witness(Input& input) {
    const channel::Identity node = hatcp::witness_identity({}, 4);
    const channel::Cipher pleas(node, {channel::Envelope::Kind::plea, node.self});
    const std::vector<Input> steps = input.steps();
    if (steps.empty()) return;
    const std::string saved = text_of(steps[0].rest()) + encoded(fast_hash(steps[0].rest(), 0));
    const auto save = [](Bytes state) {
        const hatcp::Witness restarted({}, 1, state, nullptr, {});  // It throws unless that loads.
        return true;
    };
    std::optional<hatcp::Witness> witness;
    try {
        witness.emplace(node.key, 9, as_bytes(saved), save, Time());
    } catch (const DecodeError&) {
        return;
    }
    Time now;
    for (const Input& step : std::span(steps).subspan(1)) {
        now += 100ms;
        Buffer raw(step.rest().begin(), step.rest().end());
        require(witness->receive(raw, now).empty(), "a stranger gets no answer");
        Slice plea = pleas.message({.kind = channel::Envelope::Kind::plea, .sender = node.self},
                                   step.rest());
        witness->receive(plea.writable(), now);
    }
}

Seeds witness_seeds() {
    const auto plea = [](uint64_t epoch) {
        return hatcp::Plea{{1}, {7, epoch, epoch - 1, 4, {5}, 1}};
    };
    const hatcp::Stamp stamp{9, Time(1s)};
    return {script({"PAWLWITN" + encoded(uint32_t{1}, std::vector{plea(1)}),
                    encoded(plea(2), stamp), encoded(plea(2), stamp), encoded(plea(1), stamp)})};
}

void talk(sim::World& world, Meddler& meddler, Duration duration) {
    world.server_script = Meddler::brief_talk;
    world.client.connect(sim::service, Meddler::brief_talk);
    meddler.run_for(duration);
}

// A start, a join under traffic, a switchover and a takeover.
void run_group(Input& input) {
    const uint8_t bits = input.byte();
    sim::World world({.nodes = 2U + (bits & 1),
                      .shards = static_cast<uint16_t>(1 + (bits >> 1 & 1)),
                      .witness = (bits & 4) != 0,
                      .offloads = {.teardown = (bits & 8) != 0, .splice = (bits & 8) != 0}});
    std::vector<sim::Machine*> machines{&world.witness};
    for (sim::NodeHost& host : world.nodes) machines.push_back(&host);
    Meddler meddler(world.network, Edits(input, Meddler::all_kinds), machines);
    meddler.know({world.witness.key, hatcp::group_label(world.a.shard.interface, 0)});
    meddler.know(hatcp::witness_identity(world.witness.key, 0));

    world.a.power_on();
    meddler.run_until([&] { return world.a.node().is_serving(); }, 3s);
    talk(world, meddler, 4ms);
    for (sim::NodeHost& host : world.nodes) {
        if (!host.running()) host.power_on();
    }
    meddler.run_until([&] { return world.is_protected(); }, 300ms);
    talk(world, meddler, 4ms);
    world.a.node().start_switchover({}, world.a.clock());
    talk(world, meddler, 25ms);
    for (sim::NodeHost& host : world.nodes) hatcp::status_json(host.node(), {}, host.clock());
    sim::NodeHost& lost = world.primary();
    lost.power_off();
    meddler.run_for(150ms);
    require(meddler.has_meddled() || (&lost != &world.a && world.count(hatcp::Role::primary) == 1),
            "left alone, the group switches over and takes over");
}

// A start, a migration and a loss.
void run_cluster(Input& input) {
    sim::ClusterWorld world({.nodes = 2}, !input.flag());
    sim::ClusterHost& first = world.members[0];
    sim::ClusterHost& second = world.members[1];
    world.start();
    Meddler meddler(world.network, Edits(input, Meddler::all_kinds), {&first, &second});
    for (const uint16_t part : {UINT16_MAX, 1, 2}) {
        meddler.know({world.witness.key, hatcp::group_label(first.shard.interface, part)});
    }
    meddler.listen_for(25ms);
    for (int left = 3; left > 0; --left) talk(world, meddler, 1ms);
    world.migrate(first, second);
    world.migrate(second, first);
    meddler.run_for(45ms);
    first.power_off();
    meddler.run_for(120ms);
}

}  // namespace

Harnesses channel_target() {
    return {{"channel.log", run_log,
             [] {
                 return Edits::seeds(2, chars({0, 0}));
             }},
            {"channel.witness", run_witness, witness_seeds},
            {"channel.group", run_group,
             [] {
                 return Meddler::seeds({4, 11});
             },
             30},
            {"channel.cluster", run_cluster,
             [] {
                 return Meddler::seeds({0, 1});
             },
             15}};
}

}  // namespace pawl::fuzz
