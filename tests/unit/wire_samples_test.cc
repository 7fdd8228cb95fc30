#include <gtest/gtest.h>
#include <sodium.h>

#include "lib/channel/log_receiver.hh"
#include "lib/channel/roster.hh"
#include "lib/hatcp/log_record.hh"
#include "lib/hatcp/witness.hh"
#include "lib/hatcp/witness_client.hh"
#include "tests/sim/world.hh"
#include "tests/unit/notation.hh"

// A sample of each version of what nodes send and the witness stores. If the writer no longer gives
// a sample, raise that format's version, keep the old sample, and add a new one.

namespace pawl::hatcp {
namespace {

using channel::Envelope;

constexpr std::string_view heartbeat_1 =
    "0101003600000000000000000000111100000000000000010000000000000000019d8c23b592449a1ae225ee444297"
    "7a95cb9f24be150c7e1d0acda7ed2c556ad8a93e94e065f3af13d61b2d298ac1399a223e77e1ce02060438ada60647"
    "ade679a267cd5100";
constexpr std::string_view heartbeat_2 =
    "020100ce00000000000000000000111100000000000000010000000000000000ab682efe72addfff8a5478448c29ad"
    "5e294d96cfbd518d1281522f3596695470d827f177f4d635b71e6478322645a8c65e239b58a696c2a0acbdd93a0a6b"
    "4edd4205a8a13c0da1b1e09a36e11c021b9a4f7c5c6533a06b1dbf83a1a69dbbaedbe9b0d2252803af1b5efd34df7a"
    "750043737c8947325436ec9d6e317a38942d134ea87c9551372b6465f22e7b08bd4a80ce3ffc54497dc6281502c696"
    "bf1db5e209fef088101b3b802d9fab6ef5895a96b96d8bfe69191d557a8ed9a3dd493aa3777d264268bc5d745736c9"
    "053b05b7f499a98d9fc18b593e06da5f1ef6d7";
constexpr std::string_view log_2 =
    "0202004c00000005000000000000111100000000000000010000000000000000986327c8a2ab59abb1d5f5e615d7cb"
    "e89ba68be7584888ddcd247fc8f636f75dac1292598d3041f6ad8e83cfeb10974bfbec862f6b3d4f8554180a0fb36f"
    "57c3c36c96c624189551030be9b96672616d654c469d94f839215ae68f36f0b616f6e9";
constexpr std::string_view ack_2 =
    "020300000000000500000000000022220000000000000001000000000000000100000000d2f0323ef6147242fa00f6"
    "97d207a9a9";
constexpr std::string_view plea_2 =
    "0204005400000000000000000000111100000000000000020000000000000000f2bf71529c4ad371f6787a27d1f143"
    "b42b31f3069bbd2be4aebc2569d2489a713ac9d0959aefa37392842049c626ce3640e35a9200ec8a77cc36783925ef"
    "a32711af0fb60bffa49cb3dd446efb24fa9adf003a6fba8b97fd50ad9d47b5b694aa6530542d";
constexpr std::string_view ruling_2 =
    "0205004c00000000000000000000333300000000000000020000000000000000cc6b6ab1f0481bdc930e106308846e"
    "aedb7bd0d96615f16473a29b36dd31db2309b4d8c0cbfdf4626623675f00b3c65cc4e0e144a9664a8fa7c411351b30"
    "fcaf00966c8af3abda044ce26ee58682c6201337fb075f6d65bae9608f53";
constexpr std::string_view witness_state_1 =
    "5041574c5749544e000000010000000100000000000000000000ffff0a000064000000000000000700000000000000"
    "0300000000000000020000000000001111000000010000000000002222000000000000000115c1092092c0db3a";

const channel::SharedKey key = {1, 2, 3};
const channel::Identity first{key, sim::service.address.bytes(), 0x1111};
const channel::Identity second{key, sim::service.address.bytes(), 0x2222};
const View view{7, 3, 2, first.self, {second.self}, 1};

Slice unhex(std::string_view text) {
    Slice bytes = Slice::allocate(text.size() / 2);
    EXPECT_EQ(sodium_hex2bin(bytes.writable().data(), bytes.size(), text.data(), text.size(),
                             nullptr, nullptr, nullptr),
              0);
    return bytes;
}

bool receive(auto& receiver, std::string_view sample) {
    Slice datagram = unhex(sample);
    const auto envelope = Envelope::parse(datagram.bytes());
    return envelope && receiver.receive(*envelope, datagram.writable(), Time());
}

struct LastSent : channel::Wire {
    void send_sync(const Endpoint&, Bytes datagrams, size_t) override { text = hex(datagrams); }

    std::string text;
};

TEST(WireSample, AHeartbeatOfVersion1IsRefusedByName) {
    sim::World world;
    world.a.config.key = key;
    world.a.power_on();
    world.a.node().receive_sync(0, unhex(heartbeat_1).writable(), world.a.clock());
    EXPECT_EQ(world.a.node().counters().sync_rejected, 1U);
    EXPECT_TRUE(world.logged("format version")) << world.journal;
}

TEST(WireSample, Heartbeat) {
    Writer status;
    status(Status{.behaviour = 1,
                  .configuration = 2,
                  .oldest_snapshot = 3,
                  .newest_snapshot = 4,
                  .shards = 5,
                  .priority = 6,
                  .heartbeat = 20ms,
                  .mac = {7},
                  .role = Role::primary,
                  .view = view,
                  .link = LinkState::unsure,
                  .landmarks = {{sim::backend.address, {8}}},
                  .settled = true,
                  .endorsed = true,
                  .served = 9,
                  .offers = {{second.self, 10, Offer::Kind::resume}},
                  .stream = 11,
                  .progress = Status::Progress::abandoned,
                  .problem = "why",
                  .orphaned = true,
                  .entries = 12});
    channel::Roster sender(first, sim::backend, 80ms, Time());
    channel::Roster receiver(second, sim::service, 80ms, Time());
    const auto open = [](channel::Roster& roster, Slice& datagram) {
        const Envelope envelope = Envelope::parse(datagram.bytes()).value_or(Envelope());
        return roster.open(envelope, datagram.writable(), channel::Link::sync, Time());
    };
    Slice greeting = receiver.heartbeat({}, Time());
    open(sender, greeting);
    EXPECT_EQ(hex(sender.heartbeat(status.bytes(), Time()).bytes()), heartbeat_2);

    Slice sample = unhex(heartbeat_2);
    EXPECT_EQ(hex(open(receiver, sample).status), hex(status.bytes()));
}

TEST(WireSample, LogAndAck) {
    LastSent wire;
    uint64_t retransmits = 0;
    channel::LogSender sender(first, wire, {second.self, {}, 5, 1}, {}, 80ms, retransmits);
    channel::Record record =
        make_record(RecordKind::entry, uint64_t{1},
                    LoggedEntry{2, 3, 4, {Time(5us), true, false, {{6, "command"}}}});
    record.bulk = {Slice::copy_of(as_bytes("frame"))};
    const uint64_t position = sender.append(record);
    sender.transmit(Time());
    EXPECT_EQ(wire.text, log_2);

    channel::LogReceiver receiver(second, wire, {first.self, {}, 5, 1});
    ASSERT_TRUE(receive(receiver, log_2));
    EXPECT_EQ(hex(receiver.take_records().at(0).control.bytes()), hex(record.control.bytes()));
    receiver.acknowledge();
    EXPECT_EQ(wire.text, ack_2);
    ASSERT_TRUE(receive(sender, ack_2));
    EXPECT_EQ(sender.acknowledged(), position);
}

TEST(WireSample, PleaRulingAndTheWitnessState) {
    std::string state;
    const auto save = [&](Bytes bytes) { return !(state = hex(bytes)).empty(); };
    Witness fresh(key, 0x3333, std::nullopt, save, Time());
    WitnessClient client(first, 10ms);
    const Slice stamped = fresh.receive(client.plead({}, Time()).writable(), Time());
    ASSERT_TRUE(receive(client, hex(stamped.bytes())));

    EXPECT_EQ(hex(client.plead(view, Time()).bytes()), plea_2);
    EXPECT_EQ(hex(fresh.receive(unhex(plea_2).writable(), Time()).bytes()), ruling_2);
    EXPECT_EQ(state, witness_state_1);
    ASSERT_TRUE(receive(client, ruling_2));
    EXPECT_EQ(client.granted(view.lineage), view);

    state.clear();
    EXPECT_TRUE(Witness(key, 0x4444, unhex(witness_state_1).bytes(), save, Time()).save());
    EXPECT_EQ(state, witness_state_1);
}

}  // namespace
}  // namespace pawl::hatcp
