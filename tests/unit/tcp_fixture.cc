#include "tests/unit/tcp_fixture.hh"

#include <sstream>

namespace pawl::tcp {
namespace {

constexpr std::string_view flag_letters = "FSRP.";  // In the order of their bits.

std::vector<uint8_t> stream(Seq start, size_t size) {
    std::vector<uint8_t> bytes(size);
    uint32_t position = start.value();
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(position++ * 0x9e3779b1U >> 24);
    return bytes;
}

void expect_stream(const ByteQueue& queue, size_t offset, Seq start, size_t size) {
    ASSERT_LE(offset + size, queue.size());
    std::vector<uint8_t> bytes(size);
    queue.copy_out(offset, bytes);
    EXPECT_TRUE(bytes == stream(start, size)) << "wrong bytes from " << start.value();
}

SeqRange parse_range(std::istream& words, Seq base) {
    uint32_t start = 0;
    words >> start;
    uint32_t end = start;
    if (words.peek() == ':') words.ignore() >> end;
    return {base + start, base + end};
}

std::string describe_range(SeqRange range, Seq base) {
    const std::string start = std::to_string(range.start - base);
    return range.size() == 0 ? start : start + ":" + std::to_string(range.end - base);
}

void append(std::string& trace, const std::string& more) {
    trace += (trace.empty() ? "" : ", ") + more;
}

// A whole millisecond at which the flow's initial sequence number is just below the wrap.
Time time_of_wrap(const Flow& flow) {
    const uint32_t ticks = Seq(UINT32_MAX - 500) - Origin::keyed(Host::secret, flow, {}).sequence;
    return Time(std::chrono::floor<std::chrono::milliseconds>(ticks * 4us));
}

}  // namespace

Host::Host(const Config& config) : stack(config, secret, *this) {
    stack.listen(service);
}

void Host::round(const Action& input, const Action& application) {
    sent.clear();
    stack.begin(now);
    if (input) input();
    stack.expire();
    while (const auto event = stack.next_event()) {
        if (event->owner != Stack::nobody) continue;
        stack.adopt(event->id, 0);
        held.push_back(event->id);
    }
    if (application) application();
    stack.flush();
    EXPECT_TRUE(stack.next_deadline() > now) << "a deadline stays in the past";
}

void Host::receive(const Flow& flow, const TcpHeader& header, size_t size) {
    const Seq start = header.sequence + (header.has(TcpHeader::syn) ? 1 : 0);
    stack.receive(flow, header, Slice::copy_of(stream(start, size)));
}

std::optional<Stack::Id> Host::connect() {
    const auto id = stack.connect({&service.address, 1}, peer, 0);
    if (id) held.push_back(*id);
    return id;
}

void Host::write(Stack::Id id, size_t size) {
    Sender& sender = stack.touch(id).sender();
    sender.queue().append(Bytes(stream(sender.unacknowledged() + sender.queue().size(), size)));
}

size_t Host::read(Stack::Id id, size_t most) {
    Receiver& receiver = stack.touch(id).receiver();
    ByteQueue& queue = receiver.queue();
    const size_t size = std::min(most, queue.size());
    expect_stream(queue, 0, receiver.next() - queue.size() - (receiver.finished() ? 1 : 0), size);
    queue.drop_front(size);
    receiver.consumed(stack.context());
    return size;
}

void Host::release(Stack::Id id) {
    std::erase(held, id);
    stack.release(id);
}

void Host::send(const Flow& flow, const TcpHeader& header, const Payload& payload) {
    if (payload.size != 0) {
        expect_stream(*payload.queue, payload.offset, header.sequence, payload.size);
    }
    // By way of the wire format.
    std::array<uint8_t, TcpHeader::max_size> wire{};
    header.write(MutableBytes(wire).first(header.size()));
    sent.push_back({flow, {}, payload.size, payload.segment_size});
    EXPECT_TRUE(sent.back().header.parse(wire) == header.size());
}

Host& TcpTest::host() {
    if (host_) return *host_;
    host_.emplace(config).now = time_of_wrap(flow);
    return *host_;
}

TcpTest::Incoming TcpTest::parse(const std::string& segment) const {
    std::istringstream words(segment);
    std::string word;
    words >> word;
    TcpHeader header{.window = UINT16_MAX};
    for (const char letter : word) header.flags |= 1 << flag_letters.find(letter);
    const SeqRange range = parse_range(words, peer_start);
    header.sequence = range.start;

    const Seq base = our_start.value_or(Seq());
    const auto number = [&] { return parse_range(words, Seq()).start.value(); };
    while (words >> word) {
        if (word == "ack") {
            header.acknowledgment = base + number();
        } else if (word == "win") {
            header.window = number();
        } else if (word == "mss") {
            header.mss = number();
        } else if (word == "wscale") {
            header.window_scale = number();
        } else if (word == "sackOK") {
            header.sack_permitted = true;
        } else if (word == "ts") {
            header.timestamps = {Seq(number()), echo_};
        } else if (word == "sack") {
            header.add_sack(parse_range(words, base));
        } else {
            ADD_FAILURE() << "unknown word " << word;
        }
    }
    return {header, range.size()};
}

TcpTest::Trace TcpTest::describe(const Host::Sent& sent) {
    const TcpHeader& header = last_ = sent.header;
    if (header.timestamps) echo_ = header.timestamps->value;
    if (header.has(TcpHeader::syn) && !our_start) our_start = header.sequence;
    Trace text;
    for (size_t bit = 0; bit < flag_letters.size(); ++bit) {
        if ((header.flags >> bit & 1) != 0) text += flag_letters[bit];
    }
    text += " " + describe_range({header.sequence, header.sequence + sent.size},
                                 our_start.value_or(Seq()));
    if (header.has(TcpHeader::ack)) {
        text += " ack " + std::to_string(header.acknowledgment - peer_start);
    }
    for (const SeqRange& block : header.sacks())
        text += " sack " + describe_range(block, peer_start);
    return text;
}

TcpTest::Trace TcpTest::round(const Host::Action& input, const Host::Action& application) {
    host().round(input, application);
    Trace trace;
    for (const Host::Sent& sent : host().sent) append(trace, describe(sent));
    return trace;
}

TcpTest::Trace TcpTest::in(const Incoming& segment) {
    return round([&] { host().receive(flow, segment.header, segment.size); });
}

TcpTest::Trace TcpTest::wait(Duration duration) {
    const Time start = host().now;
    Trace trace;
    while (host().now < start + duration) {
        host().now = std::clamp(stack().next_deadline(), host().now + 1ms, start + duration);
        const Trace sent = round({});
        if (sent.empty()) continue;
        append(trace, "+" + std::to_string(to_milliseconds(host().now - start)) + " " + sent);
    }
    return trace;
}

TcpTest::Trace TcpTest::connect() {
    if (!host_) {  // A rehearsal tells the port, and so when to start.
        Host rehearsal(config);
        rehearsal.connect();
        flow = rehearsal.sent.at(0).flow;
    }
    return round({}, [&] {
        if (host().connect()) flow = connection().flow();
    });
}

TcpTest::Trace TcpTest::write(size_t size) {
    return round({}, [&] { host().write(id(), size); });
}

TcpTest::Trace TcpTest::read(size_t size) {
    return round({}, [&] { EXPECT_EQ(host().read(id(), size), size); });
}

TcpTest::Trace TcpTest::shutdown() {
    return round({}, [&] { stack().touch(id()).sender().finish(); });
}

TcpTest::Trace TcpTest::close() {
    return round({}, [&] { host().release(id()); });
}

TcpTest::Trace TcpTest::too_big(uint32_t quoted, uint16_t mtu) {
    return round([&] { stack().packet_too_big(flow, our_start.value_or(Seq()) + quoted, mtu); });
}

TcpTest::Trace TcpTest::take_over() {
    return round([&] { stack().take_over(); });
}

void TcpTest::establish(const std::string& options) {
    EXPECT_EQ(in("S 0 mss " + std::to_string(config.mss) + " " + options), "S. 0 ack 1");
    wait(100ms);
    EXPECT_EQ(in(". 1 ack 1"), "");
    EXPECT_EQ(state(), "ESTABLISHED");
}

void TcpTest::enter_time_wait(const std::string& timestamp) {
    EXPECT_EQ(close(), "F. 1 ack 1");
    EXPECT_EQ(in("F. 1 ack 2 " + timestamp), ". 2 ack 2");
}

void TcpTest::next_client() {
    ++flow.remote.port;
    our_start.reset();
}

}  // namespace pawl::tcp
