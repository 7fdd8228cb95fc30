#include "lib/net/coalescing.hh"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "lib/net/packet.hh"
#include "lib/net/segmentation.hh"

namespace pawl {
namespace {

using Buffer = std::vector<uint8_t>;
using Buffers = std::vector<Buffer>;

// Writes one flow's segments, starting just below the wrap.
struct Stream {
    explicit Stream(uint16_t port = 1000, bool is_v6 = false)
        : flow{{*IpAddress::parse(is_v6 ? "fd00::1" : "10.0.0.1"), port},
               {*IpAddress::parse(is_v6 ? "fd00::2" : "10.0.0.2"), 80}} {
        header.source_port = port;
        header.destination_port = 80;
        header.sequence = Seq{UINT32_MAX - 1500};
        header.timestamps = TcpHeader::Timestamps{Seq{1}, Seq{2}};
    }

    Buffer next(size_t size, uint8_t flags = TcpHeader::ack) {
        Buffer payload(size);
        for (uint8_t& byte : payload) byte = random();
        header.flags = flags;
        const Frame frame = tcp_frame({2}, {4}, flow, header, payload);
        header.sequence = header.sequence + static_cast<uint32_t>(size);
        return {frame.data.bytes().begin(), frame.data.bytes().end()};
    }

    Flow flow;
    TcpHeader header;
    std::minstd_rand random;
};

std::vector<size_t> runs_of(const Buffers& frames) {
    Coalescer coalescer;
    std::vector<size_t> runs;
    for (const Buffer& frame : frames) runs.push_back(coalescer.add(frame, {}));
    return runs;
}

// Joins the frames, and cuts the results again.
Buffers round_trip(const Buffers& frames) {
    Coalescer coalescer;
    std::map<size_t, const Buffer*> members;
    for (const Buffer& frame : frames) members[coalescer.add(frame, {})] = &frame;
    Buffers out;
    for (const auto& [run, member] : members) {
        if (coalescer.frames_in(run) == 1) {
            out.push_back(*member);
            continue;
        }
        Buffer joined(coalescer.frame_size(run));
        const Offload offload = coalescer.write(run, joined);
        const Segments segments = Segments::of(joined, EthernetHeader::size, offload).value();
        for (size_t index = 0; index < segments.count(); ++index) {
            segments.write(index, out.emplace_back(segments.frame_size(index)));
        }
        EXPECT_TRUE(finish_checksum(joined, offload));
        EXPECT_TRUE(ParsedFrame(joined).checksums_hold({}));
    }
    return out;
}

// Each flow's segments in order, from the TCP header on.
std::map<uint16_t, Buffers> by_flow(const Buffers& frames) {
    std::map<uint16_t, Buffers> flows;
    for (const Buffer& frame : frames) {
        const ParsedFrame parsed(frame);
        flows[parsed.tcp.source_port].emplace_back(parsed.transport.begin(),
                                                   parsed.transport.end());
    }
    return flows;
}

using Runs = std::vector<size_t>;

TEST(Coalescer, JoinsInterleavedFlowsApart) {
    Stream one(1), other(2, true);
    const Buffers frames{one.next(1000), other.next(500), Buffer(60),
                         one.next(1000), other.next(500), one.next(1)};
    EXPECT_EQ(runs_of(frames), (Runs{0, 1, 2, 0, 1, 0}));
}

TEST(Coalescer, EndsARunAtAPushOrAShortSegment) {
    Stream stream;
    const uint8_t pushed = TcpHeader::ack | TcpHeader::psh;
    const Buffers frames{stream.next(100), stream.next(100, pushed), stream.next(100),
                         stream.next(99),  stream.next(99),          stream.next(100)};
    EXPECT_EQ(runs_of(frames), (Runs{0, 0, 1, 1, 2, 3}));
}

TEST(Coalescer, NeverJoinsAcrossAnotherSegmentOfTheFlow) {
    Stream stream;
    const Buffers frames{stream.next(100), stream.next(0), stream.next(100),
                         stream.next(100, TcpHeader::ack | TcpHeader::fin)};
    EXPECT_EQ(runs_of(frames), (Runs{0, 1, 2, 3}));
}

TEST(Coalescer, KeepsEveryFrameWithADamagedByteApart) {
    for (const bool is_v6 : {false, true}) {
        Stream stream(1, is_v6);
        const Buffers frames{stream.next(20), stream.next(20)};
        ASSERT_EQ(runs_of(frames), (Runs{0, 0}));
        for (size_t which = 0; which < 2; ++which) {
            for (size_t at = 0; at < frames[which].size(); ++at) {
                Buffers damaged = frames;
                damaged[which][at] ^= 0x10;
                EXPECT_EQ(runs_of(damaged), (Runs{0, 1})) << "byte " << at << " of " << which;
            }
        }
    }
}

TEST(Coalescer, StaysWithinTheLargestPacket) {
    Stream stream;
    Buffers frames;
    while (frames.size() < Coalescer::max_frames) frames.push_back(stream.next(1448));
    const Runs runs = runs_of(frames);
    EXPECT_EQ(std::ranges::count(runs, 0), 45);
    EXPECT_EQ(runs.back(), 1U);
    EXPECT_EQ(by_flow(round_trip(frames)), by_flow(frames));
}

TEST(Coalescer, CuttingGivesBackEachFlowsSegmentsInOrder) {
    size_t joined = 0;
    for (unsigned seed = 1; seed <= 300; ++seed) {
        std::mt19937 random(seed);
        const auto one_in = [&](unsigned chances) { return random() % chances == 0; };
        std::array streams{Stream(1), Stream(2), Stream(3, true)};
        Buffers frames;
        while (frames.size() < Coalescer::max_frames) {
            Stream& stream = streams[random() % streams.size()];
            if (one_in(20)) stream.next(100);
            if (one_in(20)) ++stream.header.window;
            if (one_in(20)) stream.header.acknowledgment = stream.header.acknowledgment + 1;
            if (one_in(20)) stream.header.timestamps->value = Seq{static_cast<uint32_t>(random())};
            frames.push_back(stream.next(one_in(8) ? random() % 200 : 100,
                                         one_in(8) ? random() % 32 : size_t{TcpHeader::ack}));
        }
        ASSERT_EQ(by_flow(round_trip(frames)), by_flow(frames)) << "seed " << seed;
        joined += frames.size() - 1 - std::ranges::max(runs_of(frames));
    }
    EXPECT_GT(joined, 5000U);
}

}  // namespace
}  // namespace pawl
