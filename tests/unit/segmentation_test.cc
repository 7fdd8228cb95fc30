#include "lib/net/segmentation.hh"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace pawl {
namespace {

using Buffer = std::vector<uint8_t>;
using Kind = Offload::Segmentation;

uint16_t pseudo_header_sum(const IpView& ip) {
    const Bytes addresses = ip.version == 4 ? ip.packet.subspan(12, 8) : ip.packet.subspan(8, 32);
    return Checksum().add(addresses).add(ip.protocol).add(ip.transport.size()).partial();
}

bool checksums_hold(const IpView& ip) {
    return Checksum().add(pseudo_header_sum(ip)).add(ip.transport).finish() == 0 &&
           (ip.version == 6 || Checksum().add(ip.packet.first(ip.header_size())).finish() == 0);
}

// A frame as Linux hands it to a device.
struct Large {
    Large(uint8_t version, uint8_t protocol, size_t payload_size, size_t tags = 0)
        : ip_offset(14 + 4 * tags), header_size(protocol == IpView::tcp ? 32 : 8) {
        const size_t ip_size = version == 4 ? 20 : 40;
        frame.resize(ip_offset + ip_size + header_size + payload_size);
        std::iota(frame.begin(), frame.end(), 1);
        const MutableBytes ip = MutableBytes(frame).subspan(ip_offset);
        ip[0] = version == 4 ? 0x45 : 0x60;
        store<uint16_t>(ip, version == 4 ? 2 : 4, version == 4 ? ip.size() : ip.size() - ip_size);
        if (version == 4) store<uint32_t>(ip, 4, 0xffff'4000);
        ip[version == 4 ? 9 : 6] = protocol;

        const bool tcp = protocol == IpView::tcp;
        const MutableBytes transport = ip.subspan(ip_size);
        if (tcp) store<uint32_t>(transport, 4, first_sequence);
        if (tcp) store<uint16_t>(transport, 12, 0x8099);  // CWR, ACK, PSH and FIN.
        const Kind tcp_kind = version == 4 ? Kind::tcp4 : Kind::tcp6;
        offload = {Offload::Checksum::partial, tcp ? tcp_kind : Kind::udp, 1000,
                   static_cast<uint16_t>(ip_offset + ip_size), static_cast<uint16_t>(tcp ? 16 : 6)};
        store<uint16_t>(transport, offload.checksum_offset, pseudo_header_sum(view(frame)));
    }

    IpView view(Bytes bytes) const { return IpView::parse(bytes.subspan(ip_offset)).value(); }

    // Empty if the frame is refused.
    std::vector<Buffer> cut() const {
        std::vector<Buffer> pieces;
        const auto segments = Segments::of(frame, ip_offset, offload);
        for (size_t i = 0; segments && i < segments->count(); ++i) {
            segments->write(i, pieces.emplace_back(segments->frame_size(i)));
        }
        return pieces;
    }

    static constexpr uint32_t first_sequence = UINT32_MAX - 1500;
    size_t ip_offset;
    size_t header_size;
    Buffer frame;
    Offload offload;
};

TEST(Segments, CarryThePayloadUnderCorrectHeaders) {
    for (const Large& large : {Large(4, IpView::tcp, 2501), Large(6, IpView::tcp, 3000, 1),
                               Large(4, IpView::udp, 2001, 2), Large(6, IpView::udp, 2999)}) {
        const auto pieces = large.cut();
        ASSERT_EQ(pieces.size(), 3U);
        Buffer payload;
        for (const Buffer& piece : pieces) {
            const IpView ip = large.view(piece);
            EXPECT_TRUE(std::equal(&piece[0], &piece[large.ip_offset], large.frame.begin()));
            EXPECT_EQ(large.ip_offset + ip.packet.size(), piece.size());
            EXPECT_TRUE(checksums_hold(ip));
            if (ip.protocol == IpView::udp) {
                EXPECT_EQ(load<uint16_t>(ip.transport, 4), ip.transport.size());
            }
            const Bytes data = ip.transport.subspan(large.header_size);
            payload.insert(payload.end(), data.begin(), data.end());
        }
        const Bytes sent = large.view(large.frame).transport.subspan(large.header_size);
        EXPECT_EQ(payload, Buffer(sent.begin(), sent.end()));
    }
}

TEST(Segments, AdvanceTheSequenceAndTheIdAndPlaceTheFlags) {
    const Large large(4, IpView::tcp, 2500);
    const auto pieces = large.cut();
    const std::array<uint8_t, 3> flags = {0x90, 0x10, 0x19};
    for (uint32_t i = 0; i < 3; ++i) {
        const IpView ip = large.view(pieces.at(i));
        EXPECT_EQ(load<uint32_t>(ip.transport, 4), Large::first_sequence + 1000 * i);
        EXPECT_EQ(ip.fragment_id, (0xffff + i) & 0xffff);
        EXPECT_EQ(ip.transport[13], flags[i]);
    }
}

TEST(Segments, NeedNoPartialChecksumAndNoPayload) {
    Large large(6, IpView::tcp, 0);
    large.offload = {Offload::Checksum::verified, Kind::tcp6, 1000};
    const auto pieces = large.cut();
    ASSERT_EQ(pieces.size(), 1U);
    EXPECT_TRUE(checksums_hold(large.view(pieces[0])));
}

TEST(Segments, RefuseWhatIsNotAsDescribed) {
    const auto refused = [](auto damage) {
        Large large(4, IpView::tcp, 3000);
        damage(large);
        return large.cut().empty();
    };
    EXPECT_FALSE(refused([](Large& large) { large.offload.segment_size = 3; }));
    EXPECT_TRUE(refused([](Large& large) { large.offload.segment_size = 2; }));
    EXPECT_TRUE(refused([](Large& large) { large.offload.segment_size = 0; }));
    EXPECT_TRUE(refused([](Large& large) { large.offload.segmentation = Kind::tcp6; }));
    EXPECT_TRUE(refused([](Large& large) { large.offload.segmentation = Kind::udp; }));
    EXPECT_TRUE(refused([](Large& large) { large.offload.checksum_start += 50; }));
    EXPECT_TRUE(refused([](Large& large) { large.frame.pop_back(); }));
    EXPECT_TRUE(refused([](Large& large) { large.frame[14 + 6] |= 0x20; }));
    EXPECT_TRUE(refused([](Large& large) { large.frame[34 + 12] = 0x40; }));
    EXPECT_TRUE(refused([](Large& large) { large.ip_offset = 5000; }));
}

TEST(Segments, OfDamagedFramesAreWellFormedOrRefused) {
    std::mt19937 random(1);  // NOLINT(cert-msc51-cpp,cert-msc32-c)
    size_t accepted = 0;
    for (int round = 0; round < 5000; ++round) {
        Large large(round % 2 ? 4 : 6, round % 3 ? IpView::tcp : IpView::udp, random() % 50);
        large.offload.segment_size = random() % 20;
        for (int i = 0; i < 4; ++i) large.frame[random() % large.frame.size()] = random();
        for (const Buffer& piece : large.cut()) {
            ASSERT_TRUE(checksums_hold(large.view(piece))) << round;
            ++accepted;
        }
    }
    EXPECT_GT(accepted, 1000U);
}

TEST(FinishChecksum, CompletesAPartialOneWithinTheFrame) {
    Large large(6, IpView::udp, 101, 1);
    ASSERT_TRUE(finish_checksum(large.frame, large.offload));
    EXPECT_TRUE(checksums_hold(large.view(large.frame)));

    large.offload.checksum_start = large.frame.size() - 7;
    EXPECT_FALSE(finish_checksum(large.frame, large.offload));
}

TEST(FinishChecksum, NeverWritesZero) {
    Buffer frame = {0xff, 0xff, 0, 0, 0, 0, 0, 0};
    ASSERT_TRUE(finish_checksum(frame, {.checksum_offset = 6}));
    EXPECT_EQ(load<uint16_t>(frame, 6), 0xffff);
}

TEST(FinishChecksum, GivesSctpItsCrc) {
    Buffer frame(32);  // The first example in RFC 3720 B.4.
    ASSERT_TRUE(finish_checksum(frame, {.checksum_offset = 8}));
    EXPECT_EQ(load<uint32_t>(frame, 8), 0xaa36918aU);
}

}  // namespace
}  // namespace pawl
