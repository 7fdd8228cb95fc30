#include <gtest/gtest.h>

#include "lib/fttcp/outstream.hh"
#include "lib/fttcp/store.hh"
#include "lib/tcp/instream.hh"
#include "tests/sim/fttcp_server.hh"
#include "tests/unit/notation.hh"

namespace pawl::fttcp {
namespace {

Slice slice_of(std::string_view text) {
    return Slice::copy_of(as_bytes(text));
}

std::string text_of(const Slice& slice) {
    return std::string(as_text(slice.bytes()));
}

class FttcpReassembly : public testing::Test {
  protected:
    void add(uint64_t position, std::string_view text) {
        std::vector<Slice> parts;
        reassembly.add(position, slice_of(text), stream.size(), parts);
        for (const Slice& part : parts) stream += text_of(part);
    }
    std::vector<std::pair<uint64_t, uint64_t>> islands(size_t most) const {
        std::vector<std::pair<uint64_t, uint64_t>> all;
        for (const auto [start, end] : reassembly.islands(most)) all.emplace_back(start, end);
        return all;
    }

    tcp::Reassembly reassembly;
    std::string stream;
};

TEST_F(FttcpReassembly, NeverChangesWhatHasComeOut) {
    add(0, "abc");
    add(0, "XY");
    add(1, "XYde");
    EXPECT_EQ(stream, "abcde");
}

TEST_F(FttcpReassembly, JoinsIslandsAndNamesTheLatestFirst) {
    add(8, "ij");
    add(12, "m");
    add(2, "cd");
    EXPECT_EQ(islands(2), (decltype(islands(0)){{2, 4}, {12, 13}}));
    add(3, "XefghXX");
    EXPECT_EQ(islands(4), (decltype(islands(0)){{2, 10}, {12, 13}}));
    add(0, "ab");
    EXPECT_EQ(stream, "abcdefghij");
    add(10, "klmn");
    EXPECT_EQ(stream, "abcdefghijklmn");
    EXPECT_FALSE(reassembly.has_gap());
}

TEST_F(FttcpReassembly, KeepsOnlySoManyIslands) {
    for (uint64_t position = 2; position < 2000; position += 2) add(position, "x");
    EXPECT_EQ(islands(1000).size(), 128);
}

TEST_F(FttcpReassembly, RestoresAStreamFromRandomPieces) {
    sim::Random random(1);
    std::string whole(5000, ' ');
    for (char& letter : whole) letter = static_cast<char>(random.next());
    while (stream.size() < whole.size()) {
        const uint64_t position = random.between(0, whole.size() - 1);
        add(position, whole.substr(position, random.between(1, 60)));
    }
    EXPECT_EQ(stream, whole);
}

std::string next_of(tcp::Courier& courier) {
    const auto piece = courier.next_piece();
    if (!piece) return "";
    return std::to_string(piece->position) + text_of(piece->data) + (piece->fin ? "." : "");
}

TEST(FttcpCourier, StaysWithinTheWindowAndEndsWithTheFin) {
    tcp::Courier courier;
    courier.append(slice_of("abcdef"));
    courier.finish();
    EXPECT_EQ(next_of(courier), "");
    courier.acknowledge(0, 4);
    EXPECT_EQ(next_of(courier), "0abcd");
    EXPECT_EQ(next_of(courier), "");
    courier.acknowledge(4, 2);
    EXPECT_EQ(next_of(courier), "4ef.");
    courier.acknowledge(6, 0);
    EXPECT_FALSE(courier.is_done());
    courier.acknowledge(7, 0);
    EXPECT_TRUE(courier.is_done());
    EXPECT_EQ(courier.sent(), 7);
}

TEST(FttcpCourier, RepeatsWhatTheKernelLacks) {
    tcp::Courier courier;
    courier.acknowledge(0, 100);
    courier.append(slice_of("abcdef"));
    courier.finish();
    EXPECT_EQ(next_of(courier), "0abcdef.");
    courier.acknowledge(2, 100);
    courier.rewind();
    EXPECT_EQ(next_of(courier), "2cdef.");
    courier.rewind();
    courier.acknowledge(8, 100);  // Neither of these two can be.
    courier.acknowledge(1, 100);
    EXPECT_EQ(courier.acked(), 2);
    courier.acknowledge(7, 100);
    EXPECT_EQ(next_of(courier), "");
    EXPECT_TRUE(courier.is_done());
}

TEST(FttcpOutstream, ComparesHoweverTheBytesAreCut) {
    Outstream stream;
    stream.expect(check_of(as_bytes("abc")));
    stream.expect(check_of(as_bytes("defg")));
    stream.append(slice_of("abcde"));
    EXPECT_EQ(stream.verify(), 1);
    stream.forget_before(5);  // The next check needs some of those.
    stream.append(slice_of("fgh"));
    EXPECT_EQ(stream.verify(), 1);
    EXPECT_EQ(text_of(stream.copy(4, 4)), "efgh");

    stream.expect(check_of(as_bytes("H")));
    EXPECT_EQ(stream.verify(), std::nullopt);
}

TEST(FttcpOutstream, VouchesOnlyForWhatNoCheckCovers) {
    Outstream stream;
    std::vector<Check> checks;
    stream.expect(check_of(as_bytes("abc")));
    stream.append(slice_of("ab"));
    stream.vouch_for_rest(checks);
    EXPECT_TRUE(checks.empty());
    stream.append(slice_of("cde"));
    EXPECT_EQ(stream.verify(), 1);
    stream.vouch_for_rest(checks);
    ASSERT_EQ(checks.size(), 1);
    EXPECT_EQ(checks[0].hash, check_of(as_bytes("de")).hash);
    EXPECT_EQ(stream.verified(), 5);
}

class FttcpStore : public testing::Test {
  protected:
    static std::string part(int number) {
        std::string text(1500, static_cast<char>('a' + number % 26));
        return text;
    }
    void append(int count) {
        for (; count > 0; --count, ++appended) {
            store.append({slice_of(std::to_string(appended)), {{}, slice_of(part(appended))}});
        }
    }
    void expect_records(int first, int end) {
        for (int number = first; number < end; ++number) {
            const channel::Record record = store.read(cursor);
            ASSERT_EQ(text_of(record.control), std::to_string(number));
            ASSERT_EQ(record.bulk.size(), 2);
            ASSERT_EQ(text_of(record.bulk[1]), part(number));
        }
    }

    static constexpr uint64_t memory = 16 << 10;
    sim::MemoryDisk disk;
    Store store{disk, memory};
    Store::Cursor cursor;
    int appended = 0;
};

TEST_F(FttcpStore, SpillsWhatMemoryHasNoRoomFor) {
    append(5);
    EXPECT_EQ(store.spilled(), 0);
    expect_records(0, 1);
    append(95);
    EXPECT_LE(store.size() - store.spilled(), memory);
    EXPECT_EQ(disk.size(), store.spilled());
    expect_records(1, 100);
    EXPECT_EQ(cursor.offset, store.end());
}

TEST_F(FttcpStore, FindsATruncatedFile) {
    append(100);
    store.check_disk();
    disk.file.resize(100);
    EXPECT_THROW(store.check_disk(), Unfit);
    EXPECT_THROW(store.read(cursor), Unfit);
}

TEST_F(FttcpStore, FindsADamagedFile) {
    append(100);
    disk.file[2000] ^= 1;
    EXPECT_THROW(store.read(cursor), Unfit);
}

TEST_F(FttcpStore, KeepsInMemoryWhatTheDiskRefuses) {
    disk.is_broken = true;
    EXPECT_THROW(append(100), Unfit);
    expect_records(0, appended + 1);
}

TEST_F(FttcpStore, ForgetsOnlyWhatIsBehindTheReader) {
    append(100);
    expect_records(0, 51);
    store.forget_before(cursor.offset);
    EXPECT_LT(store.size(), store.end() / 2 + 4096);
    cursor = {cursor.offset};
    expect_records(51, 100);
    store.forget_before(cursor.offset);
    EXPECT_EQ(store.spilled(), 0);
    append(50);
    expect_records(100, 150);
}

TEST_F(FttcpStore, IsSafeFromAQueueThatHoldsItsLastRecord) {
    append(1);
    ByteQueue queue;
    queue.append(store.read(cursor).bulk[1]);
    queue.append(as_bytes("what the client sends after the takeover"));
    append(1);
    expect_records(1, 2);
}

// If the writer no longer gives this sample, raise log_version, keep it, and add a new one.
constexpr std::string_view entry_1 =
    "0200000000004c4b400000000100000000000000030100000000000000000000ffff0a000064005000000000000000"
    "000000ffff0a00000a9c40000003e8000007d005b40578010709010100000bb80000000000000004000000000000ff"
    "ff000000000000000600000000000000020000721000000fa0010100000000000100000006e2e19bb35d2a8fee0000"
    "000100000001000000000000000300000002000000000000000100000000000000020000000563616c6c73";

Entry sample_entry() {
    const Flow flow{{IpAddress::v4(0x0a000064), 80}, {IpAddress::v4(0x0a00000a), 40000}};
    const Handshake handshake{flow, Seq(1000), Seq(2000), 1460, 1400, 7, 9, true, Seq(3000)};
    const Standing standing{4, 65535, 6, 2, 29200, Seq(4000), true, true, false, false};
    return {.time = Time(5s),
            .progress = {{3, handshake, standing, {check_of(as_bytes("answer"))}, 1}},
            .accepted = {3},
            .forgotten = {1, 2},
            .calls = slice_of("calls"),
            .payload = {slice_of("ask")}};
}

TEST(FttcpEntry, KeepsToVersion1) {
    static_assert(log_version == 1);
    EXPECT_EQ(hex(sample_entry().into_record().control.bytes()), entry_1);
    EXPECT_EQ(hex(Entry::from(sample_entry().into_record()).into_record().control.bytes()),
              entry_1);
    EXPECT_EQ(hex(make_record(RecordKind::fingerprint, Fingerprint{1, 2, 3}).control.bytes()),
              "010000000100000000000000020000000000000003");
}

TEST(FttcpEntry, RefusesARecordThatIsCutOrPadded) {
    const channel::Record whole = sample_entry().into_record();
    for (size_t size = 0; size < whole.control.size(); ++size) {
        EXPECT_THROW(Entry::from({whole.control.sub(0, size), whole.bulk}), DecodeError);
    }
    EXPECT_THROW(Entry::from({slice_of(text_of(whole.control) + "x"), whole.bulk}), DecodeError);
    EXPECT_THROW(Entry::from({whole.control}), DecodeError);
    EXPECT_THROW(Entry::from(make_record(RecordKind::protect)), DecodeError);
}

TEST(FttcpEntry, RefusesValuesOutOfRange) {
    Entry entry = sample_entry();
    entry.progress[0].handshake = Handshake{
        .flow = {}, .client_start = {}, .server_start = {}, .client_scale = 15, .clock = {}};
    EXPECT_THROW(Entry::from(std::move(entry).into_record()), DecodeError);
    entry = sample_entry();
    entry.calls = slice_of(std::string(Server::max_calls + 1, 'x'));
    EXPECT_THROW(Entry::from(std::move(entry).into_record()), DecodeError);
}

TEST(FttcpEntry, NeverClaimsMorePayloadThanItHas) {
    const channel::Record whole = sample_entry().into_record();
    for (size_t bit = 0; bit < 8 * whole.control.size(); ++bit) {
        Slice control = Slice::copy_of(whole.control.bytes());
        control.writable()[bit / 8] ^= 1 << bit % 8;
        try {
            const Entry entry = Entry::from({control, whole.bulk});
            for (const Progress& each : entry.progress) EXPECT_LE(each.parts, entry.payload.size());
        } catch (const DecodeError&) {
            continue;
        }
    }
}

}  // namespace
}  // namespace pawl::fttcp
