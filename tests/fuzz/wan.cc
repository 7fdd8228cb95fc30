// The WAN accelerator: the bodies of data frames, and a tunnel whose other end has the key.

#include <sodium.h>

#include "lib/wan/accelerator.hh"
#include "lib/wan/codec.hh"
#include "lib/wan/link.hh"
#include "tests/fuzz/conversation.hh"
#include "tests/fuzz/edits.hh"
#include "tests/fuzz/scenes.hh"
#include "tests/sim/random.hh"

namespace pawl::fuzz {
namespace {

// Part of one long text, which compresses. Parts that overlap have chunks in common.
ByteQueue passage(size_t start, size_t size) {
    static const Buffer text = [] {
        sim::Random random(1);
        Buffer letters(1 << 16);
        for (uint8_t& letter : letters) letter = 'a' + random.next() % 8;
        return letters;
    }();
    ByteQueue queue;
    queue.append(Bytes(text).subspan(start, size));
    return queue;
}

// Four bytes for each of three passages, and then edits of their frames.
void run_codec(Input& input) {
    std::array<ByteQueue, 3> passages;
    for (ByteQueue& each : passages) {
        const size_t start = input.word() / 2;
        each = passage(start, 1 + input.word() / 4);
    }
    Edits edits(input, 1);
    wan::Encoder encoder(wan::min_cache);
    wan::Encoder::Cursor cursor;
    wan::Decoder decoder(wan::min_cache);
    ByteQueue chunk;
    bool is_honest = true;
    for (ByteQueue& source : passages) {
        const std::string sent = text_of(source.front(source.size()).bytes());
        const std::string original =
            text_of(encoder.encode(cursor, source, sent.size(), 1).body.bytes());
        Buffer body(original.begin(), original.end());
        is_honest &= !edits.change(0, body);
        try {
            const Slice decoded = decoder.decode(chunk, body);
            const bool has_new_checksum = !as_text(body).starts_with(original.substr(0, 8));
            require(has_new_checksum || as_text(decoded.bytes()) == sent,
                    "no wrong byte is decoded");
        } catch (const DecodeError&) {
            require(!is_honest, "what was encoded decodes");
        }
        require(decoder.is_sound(), "a decoder stays sound");
    }
}

// The other end of a tunnel, as docs/wan.md describes it.
class TunnelEnd {
  public:
    static std::string hello(uint64_t cache_size) {
        return "PAWLWAN" + encoded(wan::protocol_version, cache_size) + std::string(16, 'n');
    }

    TunnelEnd(std::string_view own_end, const std::string& near_hello, const std::string& far_hello)
        : key_(keyed_hash<32>({}, "pawl wan " + std::string(own_end) + near_hello + far_hello)) {}

    std::string frame(wan::Header header, std::string_view body = {}) {
        const bool has_body = header.kind == wan::Header::Kind::data;
        if (has_body) header.size = body.size();
        std::string bytes = encoded(header);
        bytes += tag(bytes).substr(0, 8);
        return has_body ? bytes.append(body).append(tag(body)) : bytes;
    }
    // A frame that an encoder would send, but for the edit.
    std::string data(wan::StreamId stream, ByteQueue bytes, const Edit& edit = {}) {
        const std::string honest =
            text_of(encoder_.encode(cursors_[stream], bytes, bytes.size(), 1).body.bytes());
        Buffer body(honest.begin(), honest.end());
        edit.apply(body);
        return frame({wan::Header::Kind::data, stream, encoder_.history().end()}, as_text(body));
    }

  private:
    template <size_t Size>
    static std::array<uint8_t, Size> keyed_hash(const channel::SharedKey& key,
                                                const std::string& text) {
        std::array<uint8_t, Size> hash{};
        crypto_generichash(hash.data(), Size, as_bytes(text).data(), text.size(), key.data(),
                           key.size());
        return hash;
    }
    std::string tag(std::string_view text) {
        return text_of(keyed_hash<16>(key_, encoded(tags_++).append(text)));
    }

    channel::SharedKey key_;
    uint64_t tags_ = 0;
    wan::Encoder encoder_{wan::min_cache};
    std::map<wan::StreamId, wan::Encoder::Cursor> cursors_;
};

enum class TunnelStep : uint8_t { frame, data, raw, local_writes, local_closes, wait, count };

void take_tunnel_step(l7::Site& site, l7::Peer& tunnel, l7::Peer* local, TunnelEnd& end,
                      Input& step) {
    const auto kind = static_cast<TunnelStep>(step.byte() % static_cast<int>(TunnelStep::count));
    if (kind == TunnelStep::frame) {
        std::string header(step.text());
        header.resize(17);
        const std::string_view body =
            step.text().substr(std::min(step.text().size(), header.size()));
        site.say(tunnel, end.frame(Reader(as_bytes(header)).read<wan::Header>(), body));
    } else if (kind == TunnelStep::data) {
        const wan::StreamId stream = step.byte();
        const size_t start = step.byte() * 64;
        const size_t size = 1 + step.byte() * 32;
        site.say(tunnel, end.data(stream, passage(start, size), Edit::from(step)));
    } else if (kind == TunnelStep::raw) {
        site.say(tunnel, step.text());
    } else if (kind == TunnelStep::wait) {
        site.pass(3s);
    } else if (local != nullptr && !local->closes) {
        const size_t size = 1 + step.byte() * 32;
        if (kind == TunnelStep::local_closes) return site.hang_up(*local);
        site.say(*local, as_text(passage(0, size).front(size).bytes()));
    }
}

Scene play_tunnel(Input& input, bool keeps_scene) {
    const uint8_t bits = input.byte();
    const bool is_near = (bits & 1) != 0;
    const uint64_t cache_size = input.pick<uint64_t>({wan::min_cache, 0, 1, 70'000, UINT64_MAX});
    l7::Site site(wan::Accelerator::service(80, {.end = is_near ? wan::End::near : wan::End::far,
                                                 .backend = l7::backend(1),
                                                 .cache = wan::min_cache,
                                                 .level = 1,
                                                 .max_streams = 2}));
    site.reloads = bits >= 240;
    l7::Peer& caller = site.connect();
    l7::Peer& tunnel = is_near ? site.servers.at(0) : caller;
    const std::string ours = TunnelEnd::hello(cache_size);
    const std::string theirs = tunnel.take();
    TunnelEnd end = is_near ? TunnelEnd("far", theirs, ours) : TunnelEnd("near", ours, theirs);
    site.say(tunnel, ours + end.frame({}));
    const auto& function =
        static_cast<const wan::Accelerator&>(site.shard().sessions().function(0));
    require(cache_size < wan::min_cache || function.gauges().open_tunnels == 1, "the tunnel opens");
    for (Input& step : input.steps()) {
        l7::Peer* server = site.servers.empty() ? nullptr : &site.servers.back();
        take_tunnel_step(site, tunnel, is_near ? &caller : server, end, step);
    }
    return keeps_scene ? Scene::of(site.shard()) : Scene();
}

std::string tunnel_frame(wan::Header::Kind kind, wan::StreamId stream, uint64_t value = 0,
                         uint32_t size = 0) {
    return encoded(TunnelStep::frame, wan::Header{kind, stream, value, size});
}

std::vector<std::string> tunnel_traffic(uint8_t stream) {
    const std::string data = encoded(TunnelStep::data, stream) + "\1\xc0";
    return {data, encoded(TunnelStep::local_writes) + "\xf0", data,
            tunnel_frame(wan::Header::Kind::credit, stream, 200'000),
            tunnel_frame(wan::Header::Kind::lost, 0, 0, 10)};
}

Seeds tunnel_seeds() {
    using Kind = wan::Header::Kind;
    Seeds seeds;
    for (const uint8_t stream : {0, 1}) {
        const std::string rest =
            script(tunnel_traffic(stream)) +
            script({tunnel_frame(Kind::end, stream), encoded(TunnelStep::local_closes),
                    tunnel_frame(Kind::close, stream), encoded(TunnelStep::wait)});
        seeds.push_back(chars({0, 0}) + script({tunnel_frame(Kind::open, stream)}) + rest);
        seeds.push_back(chars({1, 0}) + rest);
    }
    return seeds;
}

}  // namespace

Scene wan_scene() {
    const std::string text = chars({0, 0}) + script({tunnel_frame(wan::Header::Kind::open, 1)}) +
                             script(tunnel_traffic(1)) + encoded(TunnelStep::raw) + "half";
    Input input(as_bytes(text));
    return play_tunnel(input, true);
}

Harnesses wan_target() {
    const auto codec_seeds = [] {
        return Edits::seeds(1, chars({0, 0, 128, 0, 0, 9, 128, 0, 9, 9, 0, 99}));
    };
    return {{"wan.codec", run_codec, codec_seeds, 900},
            {"wan.tunnel", [](Input& input) { play_tunnel(input, false); }, tunnel_seeds, 300}};
}

}  // namespace pawl::fuzz
