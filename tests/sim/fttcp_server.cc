#include "tests/sim/fttcp_server.hh"

namespace pawl::sim {
namespace {

uint64_t stirred(uint64_t history, uint64_t value) {
    Writer both;
    both(history, value);
    return fast_hash(both.bytes(), 0);
}

}  // namespace

void MemoryDisk::write(uint64_t offset, Bytes bytes) {
    if (is_broken) throw std::runtime_error("no space left");
    file.resize(std::max(file.size(), offset + bytes.size()));
    std::ranges::copy(bytes, &file[offset]);
}

size_t MemoryDisk::read(uint64_t offset, MutableBytes out) {
    if (is_broken) throw std::runtime_error("input/output error");
    if (offset >= file.size()) return 0;
    const size_t count = std::min(out.size(), file.size() - offset);
    std::copy_n(&file[offset], count, out.begin());
    return count;
}

void MemoryDisk::free_before(uint64_t offset) {
    std::fill_n(file.begin(), std::min(offset, file.size()), 0);
}

Slice kernel_frame(const Flow& flow, const TcpHeader& header, const Payload& payload) {
    constexpr size_t start = EthernetHeader::size + Ipv4Header::size;
    const auto size = static_cast<uint16_t>(header.size() + payload.size);
    Slice frame = Slice::allocate(start + size);
    const MutableBytes bytes = frame.writable();
    EthernetHeader{{2}, {2}, EthernetHeader::Type::ipv4}.write(bytes);
    Ipv4Header{flow.local.address, flow.remote.address, Ipv4Header::Protocol::tcp, size}.write(
        bytes.subspan(EthernetHeader::size));
    header.write(bytes.subspan(start));
    if (payload.size != 0) payload.copy_to(bytes.last(payload.size));
    return frame;
}

FakeServer::FakeServer(Network& network, Random& random, Setup setup)
    : network_(network), random_(random), setup_(std::move(setup)) {
    cut_both(Cut::silent);
    network.attach(*this);
}

void FakeServer::start(bool live) {
    run_ = std::make_unique<Run>(setup_.tcp, random_);
    run_->stack.listen(setup_.address);
    run_->is_live = live;
}

void FakeServer::go_live(Duration /*clock_offset*/) {
    run_->is_live = true;
    run_->due = {};
}

void FakeServer::crash() {
    run_->health = {Health::State::crashed, "it was told to", true};
    run_->stack.begin(network_.now() + run_->clock_offset);
    for (const Session& session : run_->sessions) {
        if (!session.is_closed) run_->stack.release(session.socket);
    }
    run_->stack.flush();
    wake_node();
}

void FakeServer::send(const Flow& flow, const TcpHeader& header, const Payload& payload) {
    if (!run_ || random_.percent(setup_.device_loss_percent)) return;
    Slice bytes = Slice::allocate(payload.size);
    if (payload.size != 0) payload.copy_to(bytes.writable());
    run_->input.push_back({{flow.remote, flow.local}, header, std::move(bytes)});
    run_->due = {};
}

Slice FakeServer::receive() {
    while (run_ && !run_->output.empty()) {
        Slice frame = std::move(run_->output.front());
        run_->output.pop_front();
        if (!random_.percent(setup_.device_loss_percent)) return frame;
    }
    return {};
}

fttcp::Server::Calls FakeServer::take_calls() {
    Calls calls{Slice::copy_of(run_->records.bytes()), std::exchange(run_->accepted, {})};
    run_->records.clear();
    return calls;
}

bool FakeServer::give_calls(Bytes records) {
    constexpr size_t room = 200;
    if (run_->to_replay.size() > room) return false;
    for (Reader in(records); !in.rest().empty();) run_->to_replay.push_back(in.read<Call>());
    run_->due = {};
    return true;
}

Time FakeServer::deadline() const {
    if (!run_ || run_->health.state != Health::State::running) return never;
    const Time timer = run_->stack.next_deadline();
    return std::min(run_->due, timer == never ? never : timer - run_->clock_offset);
}

void FakeServer::run(Time now) {
    if (!run_) return;
    const auto before = std::pair(run_->replayed, run_->accepts_wanted);
    run_->due = never;
    run_->stack.begin(now + run_->clock_offset);
    for (Segment& segment : std::exchange(run_->input, {})) {
        run_->stack.receive(segment.flow, segment.header, std::move(segment.payload));
        fill_backlog();
    }
    run_->stack.expire();
    fill_backlog();
    run_->is_live ? serve(now) : replay(now);
    run_->stack.flush();
    if (!run_->output.empty() || before != std::pair(run_->replayed, run_->accepts_wanted)) {
        wake_node();
    }
}

void FakeServer::fill_backlog() {
    while (const auto event = run_->stack.next_event()) {
        if (event->owner != tcp::Stack::nobody) continue;
        run_->stack.adopt(event->id, 0);
        run_->backlog.push_back(event->id);
    }
}

void FakeServer::serve(Time now) {
    while (!run_->backlog.empty() && random_.percent(50)) {
        const Flow flow = run_->stack.connection(run_->backlog.front()).flow();
        run_->accepted.push_back(flow);
        record({Call::Kind::accept, 0, random_.next() << 16 | flow.remote.port});
    }
    if (!run_->backlog.empty()) run_->due = now + random_.between(0us, 20ms);
    for (uint32_t index = 0; index < run_->sessions.size(); ++index) serve(index, now);
}

void FakeServer::serve(uint32_t index, Time now) {
    Session& session = run_->sessions[index];
    if (session.is_closed) return;
    if (now < session.not_before) {
        run_->due = std::min(run_->due, session.not_before);
        return;
    }
    tcp::Connection& socket = run_->stack.touch(session.socket);
    const ByteQueue& input = socket.receiver().queue();
    while (!input.empty()) record({Call::Kind::read, index, random_.between(1, input.size())});
    if (!session.at_end && socket.receiver().finished()) record({Call::Kind::end, index});
    if (socket.failure() != tcp::Failure::none) return record({Call::Kind::close, index});

    const uint64_t length = session.answer.length;
    const uint64_t size = std::min({length - session.written, 1 + length / (1 + session.luck % 20),
                                    socket.sender().space(run_->stack.context())});
    if (size != 0) record({Call::Kind::write, index, size});
    if (length != 0 && session.written == length && !session.has_shut_down &&
        (setup_.closes_first || session.at_end)) {
        record({Call::Kind::shut_down, index});
    }
    if (session.at_end && session.has_shut_down) return record({Call::Kind::close, index});
    if (size == 0) return;
    // The long pauses close its window.
    session.not_before = now + random_.between(0us, random_.pick<Duration>({0us, 5ms, 200ms}));
    run_->due = std::min(run_->due, session.not_before);
}

void FakeServer::record(const Call& call) {
    run_->records(call);
    make(call);
}

void FakeServer::replay(Time now) {
    while (!run_->to_replay.empty()) {
        if (now < run_->next_replay) {
            run_->due = run_->next_replay;
            return;
        }
        if (!could_make(run_->to_replay.front())) {
            run_->health = {Health::State::diverged, "the log has a call that it would not make"};
            return;
        }
        if (!make(run_->to_replay.front())) return;
        run_->to_replay.pop_front();
        ++run_->replayed;
        run_->next_replay = now + random_.between(0us, setup_.replay_pause);
    }
}

bool FakeServer::could_make(const Call& call) const {
    if (call.kind == Call::Kind::accept) return true;
    if (call.session >= run_->sessions.size()) return false;
    const Session& session = run_->sessions[call.session];
    const uint64_t unwritten = session.has_shut_down ? 0 : session.answer.length - session.written;
    return !session.is_closed &&
           (call.kind != Call::Kind::write || (call.value != 0 && call.value <= unwritten));
}

bool FakeServer::make(const Call& call) {
    if (call.kind == Call::Kind::accept) return accept(call.value);
    Session& session = run_->sessions.at(call.session);
    tcp::Connection& socket = run_->stack.touch(session.socket);
    if (call.kind == Call::Kind::read) return read(session, call.value);
    if (call.kind == Call::Kind::end) return session.at_end = socket.receiver().finished();
    if (call.kind == Call::Kind::write) {
        std::vector<uint8_t> bytes(call.value);
        session.answer.checker->fill(session.answer.end, session.written, bytes);
        session.written += bytes.size();
        if (socket.failure() == tcp::Failure::none) socket.sender().queue().append(bytes);
    } else if (call.kind == Call::Kind::shut_down) {
        session.has_shut_down = true;
        socket.sender().finish();
    } else {
        session.is_closed = true;
        run_->stack.release(session.socket);
    }
    return true;
}

// The value is a random number above the client's port.
bool FakeServer::accept(uint64_t value) {
    run_->accepts_wanted = run_->sessions.size() + 1;
    if (run_->backlog.empty()) return false;
    const tcp::Stack::Id socket = run_->backlog.front();
    run_->backlog.pop_front();
    Session& session = run_->sessions.emplace_back(
        Session{run_->stack.connection(socket).flow(), socket, value >> 16});
    if (session.flow.remote.port != static_cast<uint16_t>(value)) {
        run_->health = {Health::State::diverged, "it has accepted another connection"};
    }
    run_->history = stirred(run_->history, value);
    if (session.luck % 3 == 0) choose_answer(session);
    return true;
}

bool FakeServer::read(Session& session, size_t size) {
    tcp::Receiver& receiver = run_->stack.touch(session.socket).receiver();
    const size_t had = session.input.size();
    const size_t part = std::min(session.read + size - had, receiver.queue().size());
    session.input.resize(had + part);
    receiver.queue().copy_out(0, MutableBytes(session.input).last(part));
    receiver.queue().drop_front(part);
    receiver.consumed(run_->stack.context());
    if (session.input.size() < session.read + size) return false;
    session.read += size;
    run_->history = stirred(run_->history, size);
    if (session.answer.length == 0) choose_answer(session);
    return true;
}

void FakeServer::choose_answer(Session& session) {
    const bool errs = setup_.diverges && !run_->is_live;
    session.answer = setup_.answer_for(session.flow, run_->history + (errs ? 1 : 0));
}

}  // namespace pawl::sim
