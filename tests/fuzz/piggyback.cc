// A chain: the trailers of its ring's frames, and the control protocol of its nodes.

#include "lib/ftc/control_commands.hh"
#include "lib/ftc/frame.hh"
#include "lib/ftc/items.hh"
#include "tests/fuzz/edits.hh"
#include "tests/sim/chain/chain.hh"

namespace pawl::fuzz {
namespace {

namespace control = ftc::control;
using ftc::RingFrame;

// An edit's kind is its frame's. It sees the fields of the header, and then the trailer.
constexpr uint8_t ring_kinds = 3;

void edit_ring_frame(Buffer& frame, Edits& edits, uint64_t seed) {
    RingFrame ring = RingFrame::parse(frame, seed).value();
    const std::string fields = encoded(ring.kind, ring.lane, ring.ip_offset, ring.epoch);
    Buffer message(fields.begin(), fields.end());
    message.insert(message.end(), ring.body.begin(), ring.body.end());
    if (!edits.change(static_cast<uint8_t>(ring.kind) % ring_kinds, message)) return;
    message.resize(std::clamp<size_t>(message.size(), fields.size(), 1400));
    Reader edited(message);
    edited(ring.kind, ring.lane, ring.ip_offset, ring.epoch);
    frame.resize(RingFrame::header_size + ring.packet_size + sizeof ring.epoch);
    frame.insert(frame.end(), edited.rest().begin(), edited.rest().end());
    frame.resize(frame.size() + sizeof(uint64_t));
    ring.seal(frame, {}, 0, seed);
}

void run_ring(Input& input) {
    const uint8_t bits = input.byte();
    sim::chain::Chain chain(
        {.shape = {static_cast<uint8_t>(1 + bits % 3), static_cast<uint8_t>(bits / 3 % 3)},
         .workload = {.keys = 4,
                      .most_accesses = 2,
                      .write_percent = 80,
                      .erase_percent = 20,
                      .large_percent = 10}});
    sim::chain::World& world = chain.world;
    chain.start();
    Edits edits(input, ring_kinds);
    const uint64_t seed = channel::derive_seed({}, "ftc frames " + world.chain);
    world.tap = [&](const sim::chain::Host&, Buffer& frame) {
        edit_ring_frame(frame, edits, seed);
        return true;
    };
    world.link.loss_percent = 10;  // So that there are requests.
    for (int index = 0; index < 12; ++index) {
        world.offer(index % 3 == 2 ? ftc::Side::outside : ftc::Side::inside, index * 100us);
    }
    int events_left = 1000;
    world.run_until([&] { return --events_left == 0; }, 30ms);
    require(!input.rest().empty() || (world.tally.released > 0 && chain.problem().empty()),
            "left alone, the chain releases packets");
}

template <class Parsed>
void check_item(ftc::Item item, size_t groups) {
    const auto rewritten = [&](ftc::Item from) -> std::string {
        const std::optional<Parsed> parsed = Parsed::parse(from, groups);
        ByteBuffer out;
        if constexpr (std::is_same_v<Parsed, ftc::Request>) {
            if (parsed) parsed->append_to(out);
        } else if (parsed) {
            parsed->append_to(out, groups);
        }
        return text_of(out.bytes());
    };
    const std::string once = rewritten(item);
    require(
        once.empty() || (once.size() == item.bytes.size() && rewritten({as_bytes(once)}) == once),
        "an item survives writing");
}

control::Gate::Verdict gate_verdict(Bytes stream, size_t piece) {
    const channel::SharedKey key{};
    control::Gate gate(key, "edge", {});
    ByteBuffer answer;
    auto verdict = control::Gate::Verdict::undecided;
    while (verdict == control::Gate::Verdict::undecided && !stream.empty()) {
        const size_t count = std::min({piece, stream.size(), gate.space().size()});
        require(count > 0, "an undecided gate has room");
        copy_bytes(stream.first(count), gate.space().data());
        stream = stream.subspan(count);
        verdict = gate.advance(count, answer);
    }
    return verdict;
}

// The same bytes as a ring's frame, as items, and as the start of a control connection.
void run_chain_bytes(Input& input) {
    const size_t number = 1 + input.byte();
    RingFrame::parse(input.rest(), 0);
    ftc::looks_like_ring_frame(input.rest());
    const size_t groups = 1 + number % ftc::max_middleboxes;
    for (Bytes items = input.rest(); const auto item = ftc::Item::parse(items);) {
        check_item<ftc::Log>(*item, groups);
        check_item<ftc::Commit>(*item, groups);
        check_item<ftc::Probe>(*item, groups);
        check_item<ftc::Request>(*item, groups);
        items = items.subspan(item->bytes.size());
    }
    require(gate_verdict(input.rest(), number) == gate_verdict(input.rest(), SIZE_MAX),
            "a gate's verdict does not depend on how the bytes are cut");
}

const state::Table<uint32_t, uint64_t>& fetched_table() {
    static const state::Table<uint32_t, uint64_t> table("fuzz.table", 100);
    return table;
}

Seeds chain_byte_seeds() {
    ftc::Stamps clock;
    clock[0] = 5;
    ByteBuffer items;
    ByteBuffer write;
    state::Write{fetched_table().id(), 0, false, as_bytes("four"), as_bytes("and more")}.append_to(
        write);
    ftc::Log{0, 1, clock, write.bytes()}.append_to(items, 2);
    ftc::Commit{clock}.append_to(items, 2);
    ftc::Probe{1, Time(1s), clock}.append_to(items, 2);
    ftc::Request{1, 1}.append_to(items);
    Buffer frame(100);
    RingFrame().seal(frame, {}, 2, 0);
    Seeds seeds{chars({0}) + text_of(items.bytes()), chars({0}) + text_of(frame)};
    for (const control::Suite suite : {control::Suite::hmac, control::Suite::encrypted}) {
        const control::Opening opening{.suite = suite};
        ByteBuffer hello;
        control::Link({}, {}, opening, control::Link::Role::client)
            .seal(as_bytes(control::hello("edge")), hello);
        seeds.push_back(chars({4}) + text_of(opening.bytes()) + text_of(hello.bytes()));
    }
    return seeds;
}

// Three nodes of a chain with one middlebox. Each fetches from the second.
class Coordinator final : control::Host, control::Client {
  public:
    enum Kind : uint8_t { request, report, state, kinds };

    explicit Coordinator(Edits edits) : edits_(std::move(edits)) {
        for (uint8_t number = 1; number <= 3; ++number) {
            nodes_.emplace_back(ftc::NodeConfig{.shape = {},
                                                .chain = {},
                                                .incarnation = number,
                                                .control = {IpAddress::v4(number), 7500},
                                                .mac = {2, 0, 0, 0, 0, number}});
        }
    }

    // Returns whether the new ring runs.
    bool recover(ftc::Epoch epoch, std::string_view mode, size_t head,
                 std::optional<size_t> donor) {
        const std::string number = " " + std::to_string(epoch);
        std::string roster = " " + std::string(mode) + fenced(head, number);
        roster += fenced(1, number);
        if (donor) roster += " donors" + fenced(*donor, number);
        ask(1, "check" + roster);
        const std::string configure = "configure" + number + roster;
        for (const size_t node : {size_t{1}, donor.value_or(1), head}) ask(node, configure);
        if (donor) ask(*donor, "retire" + number);
        return ask(1, "resume" + number) && ask(head, "resume" + number) && ask(head, "status");
    }
    void fill_state() {
        state::Transaction transaction(0);
        const auto store = nodes_[1].store(0);
        for (uint32_t key = 0; store && key < 30; ++key) {
            transaction.run(*store, {}, nullptr, [&] { transaction.put(fetched_table(), key, 7); });
        }
    }

  private:
    std::string fenced(size_t node, const std::string& epoch) {
        ask(node, "fence" + epoch);
        Buffer bytes = from_hex(control::to_hex(nodes_[node].report()));
        edits_.change(report, bytes);
        return " " + to_hex(bytes);
    }
    bool ask(size_t node, const std::string& text) {
        Buffer bytes(text.begin(), text.end());
        edits_.change(request, bytes);
        asked_ = &nodes_[node];
        return control::serve(*asked_, *this, *this, as_text(bytes));
    }

    control::Suite suite() const override { return control::Suite::encrypted; }
    bool send(Bytes message) override {
        answers_.emplace_back(message.begin(), message.end());
        return true;
    }
    Time now() override { return Time(1s); }
    Metrics metrics() const override { return {}; }
    void changed() override {}
    bool wait_for_plan(ftc::Epoch, Client&) override { return true; }
    std::vector<control::Transfer> fetch(ftc::Epoch epoch, const std::vector<ftc::Fetch>& fetches,
                                         Client&) override {
        for (const ftc::Fetch& wanted : fetches) {
            answers_.clear();
            control::serve(nodes_[1], *this, *this, control::fetch_request(epoch, wanted.group));
            ftc::Node::Download download = asked_->start_download();
            edits_.change(state, answers_.at(0));
            try {
                control::add_state(download, answers_[0]);
            } catch (const DecodeError& error) {
                throw ftc::Refusal(error.what());
            }
            if (!download.is_complete()) throw ftc::Refusal("the source has gone");
            asked_->install(epoch, wanted.group, std::move(download));
        }
        return {};
    }

    Edits edits_;
    std::deque<ftc::Node> nodes_;
    ftc::Node* asked_ = nullptr;
    std::vector<Buffer> answers_;
};

void run_recovery(Input& input) {
    Coordinator coordinator(Edits(input, Coordinator::kinds));
    coordinator.recover(1, "start", 0, std::nullopt);
    coordinator.fill_state();
    const bool runs = coordinator.recover(2, "recover", 2, 0);
    require(runs || !input.rest().empty(), "left alone, a node is replaced");
}

}  // namespace

Harnesses piggyback_target() {
    const auto ring_seeds = [] {
        Seeds seeds = Edits::seeds(ring_kinds, chars({4}));
        seeds.push_back(chars({8}));
        return seeds;
    };
    return {
        {"piggyback.bytes", run_chain_bytes, chain_byte_seeds},
        {"piggyback.ring", run_ring, ring_seeds, 300},
        {"piggyback.recovery", run_recovery, [] { return Edits::seeds(Coordinator::kinds); }, 300}};
}

}  // namespace pawl::fuzz
