// FT-TCP's log: its entries, their store, and a backup that replays an edited log and goes live.

#include "lib/fttcp/ledger.hh"
#include "tests/fuzz/meddler.hh"
#include "tests/sim/fttcp_wrapping.hh"

namespace pawl::fuzz {
namespace {

// A step is a number of parts of payload, and a record's control part.
void run_entries(Input& input) {
    sim::MemoryDisk disk;
    fttcp::Store store(disk, 0);
    fttcp::Ledger ledger;
    std::string stored;
    for (Input& step : input.steps()) {
        const std::vector<Slice> payload(step.byte() % 4, Slice::copy_of(Buffer(1500, 'p')));
        const channel::Record record{Slice::copy_of(step.rest()), payload};
        store.append(record);
        stored += encoded(record.control, record.bulk);
        std::optional<fttcp::Entry> entry;
        try {
            entry = fttcp::Entry::from(record);
        } catch (const DecodeError&) {
            continue;
        }
        ledger.note(*entry);
        const std::string fields = encoded(*entry);
        require(encoded(fttcp::Entry::from(std::move(*entry).into_record())) == fields,
                "an entry survives writing");
    }
    std::string read;
    for (fttcp::Store::Cursor cursor; cursor.offset < store.end();) {
        const channel::Record record = store.read(cursor);
        read += encoded(record.control, record.bulk);
    }
    require(read == stored, "the store gives back what it was given");
}

Seeds entry_seeds() {
    const fttcp::Handshake handshake{
        {sim::service, sim::backend}, Seq(1), Seq(2), 1460, 1460, 7, 7, true, Seq(3)};
    fttcp::Standing open{};
    open.received = 4500;
    fttcp::Standing reset = open;
    reset.reset = true;
    const auto step = [](uint8_t parts, const fttcp::Entry& entry) {
        return encoded(parts, fttcp::RecordKind::entry, entry);
    };
    return {script(
        {step(3, {Time(1s), {{1, handshake, open, {{9, 9}}, 3}}, {1}}),
         step(0, {Time(2s), {{1, {}, reset}}, {}, {1}, Slice::copy_of(as_bytes("calls"))})})};
}

void run_pair(Input& input) {
    const uint8_t bits = input.byte();
    const fttcp::Settings settings{.hot = (bits & 1) == 0,
                                   .acks = static_cast<fttcp::AckStrategy>(bits / 2 % 3)};
    sim::World world;
    const sim::FakeServer::Answer answer{&world.checker, world.checker.open(3000), 3000};
    const sim::FakeServer::Setup server{
        .address = sim::service, .answer_for = [&](const Flow&, uint64_t) { return answer; }};
    sim::Wrapping primary(world, world.a, settings, server);
    sim::Wrapping backup(world, world.b, settings, server);
    Meddler meddler(world.network, Edits(input, Meddler::all_kinds), {&world.a, &world.b});
    meddler.know({world.witness.key, hatcp::group_label(world.a.shard.interface, 0)});
    world.a.power_on();
    world.b.power_on();
    meddler.run_until([&] { return world.is_protected(); }, 3s);
    for (int left = 2; left > 0; --left) {
        world.client.connect(sim::service, Meddler::brief_talk);
        meddler.run_for(left == 2 ? 40ms : 7ms);
    }
    world.a.power_off();
    meddler.run_for(300ms);
    require(meddler.has_meddled() || backup.lane->report().state == fttcp::State::live,
            "left alone, the backup goes live");
}

}  // namespace

Harnesses fttcp_target() {
    return {{"fttcp.entries", run_entries, entry_seeds},
            {"fttcp.pair", run_pair,
             [] {
                 return Meddler::seeds({0, 3});
             },
             45}};
}

}  // namespace pawl::fuzz
