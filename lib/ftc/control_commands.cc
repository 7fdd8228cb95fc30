#include "lib/ftc/control_commands.hh"

#include <fmt/format.h>

#include "lib/base/json.hh"

namespace pawl::ftc::control {
namespace {

constexpr std::string_view state_prefix = "state ";
// Small partitions share a message. This much stays in the cache while it is encrypted and sent.
constexpr size_t state_batch = size_t{128} << 10;

template <class T>
std::string json_array(const std::vector<T>& items, auto to_json) {
    std::vector<std::string> texts(items.size());
    std::ranges::transform(items, texts.begin(), to_json);
    return fmt::format("[{}]", fmt::join(texts, ","));
}

std::string transfer_json(const Transfer& transfer) {
    return fmt::format(R"({{"group":{},"source":"{}","bytes":{},"microseconds":{},"failures":{}}})",
                       transfer.group, transfer.source.to_string(), transfer.bytes,
                       transfer.time.count(), json_array(transfer.failures, json_string));
}

// The empty stores of a start that was cut short do not count.
bool has_state(const Report& node) {
    return node.numbering != 0 && !node.prefixes.empty();
}

// Decides whether the roster accepts loss, and returns the groups that it loses.
std::vector<unsigned> judge(Roster& roster, Mode mode) {
    roster.accepts_loss = true;
    std::vector<unsigned> lost;
    try {
        lost = Plan(roster).lost;
    } catch (const Refusal& refusal) {
        throw Failure("roster", refusal.what());
    }
    if (lost.empty() || mode == Mode::accept_loss) return lost;
    if (std::ranges::any_of(roster.ring, has_state) ||
        std::ranges::any_of(roster.donors, has_state)) {
        throw Failure("lost", fmt::format("none of these nodes has the state of middlebox {}",
                                          fmt::join(lost, ", ")));
    }
    if (mode == Mode::recover) throw Failure("empty", "none of these nodes has any state");
    return {};
}

// One request. Each verb returns the JSON object of its answer.
class Command {
  public:
    Command(Node& node, Host& host, Client& client, std::string_view request)
        : node_(node), host_(host), client_(client), in_(request) {}

    std::string run() {
        const std::string_view verb = in_.word();
        if (verb == "status") return status();
        if (verb == "check") return check();
        using Step = std::string (Command::*)(Epoch);
        static constexpr std::array<std::pair<std::string_view, Step>, 5> steps{{
            {"fence", &Command::fence},
            {"configure", &Command::configure},
            {"retire", &Command::retire},
            {"resume", &Command::resume},
            {"fetch", &Command::fetch},
        }};
        for (const auto& [name, step] : steps) {
            if (verb == name) return run_step(step, in_.epoch());
        }
        throw Failure("request", "there is no such command");
    }

  private:
    // Whatever went wrong, a later fence is the news that the coordinator needs.
    std::string run_step(std::string (Command::*step)(Epoch), Epoch epoch) {
        try {
            return (this->*step)(epoch);
        } catch (const Refusal&) {
            const Epoch current = node_.status(host_.now()).epoch;
            if (current <= epoch) throw;
            throw Failure("superseded", "it has been fenced for a later epoch");
        }
    }

    std::string status() {
        in_.expect_end();
        const Node::Status status = node_.status(host_.now());
        const NodeConfig& config = node_.config();
        std::vector<std::string> records;
        for (unsigned group = 0; group < config.shape.middleboxes; ++group) {
            if (const auto store = node_.store(group)) {
                records.push_back(fmt::format(R"("{}":{})", group, store->records()));
            }
        }
        return fmt::format(
            R"({{"phase":"{}","epoch":{},"position":{},"whole":{},"middleboxes":{},"failures":{},)"
            R"("incarnation":"{:016x}","mac":"{}","logs":{},"records":{{{}}},"counters":{},)"
            R"("report":"{}"}})",
            to_string(status.phase), status.epoch,
            status.position ? std::to_string(*status.position) : "null", status.is_confirmed,
            config.shape.middleboxes, config.shape.failures, config.incarnation,
            pawl::to_string(config.mac), status.logs, fmt::join(records, ","),
            to_json(host_.metrics()), to_hex(node_.report()));
    }

    std::string check() {
        const Mode mode = in_.mode();
        Roster roster = in_.roster();
        const auto holder = std::ranges::find_if(roster.ring, has_state);
        if (mode == Mode::start && holder != roster.ring.end()) {
            throw Failure("started", holder->control.to_string() + " holds a chain's state");
        }
        return fmt::format(R"({{"lost":[{}]}})", fmt::join(judge(roster, mode), ","));
    }

    std::string fence(Epoch epoch) {
        in_.expect_end();
        const Report report = node_.fence(epoch);
        host_.changed();
        return fmt::format(R"({{"report":"{}"}})", to_hex(report));
    }

    // A start that finds state only now has raced with another. It keeps that state, like a
    // recovery, since to refuse would leave the chain fenced.
    std::string configure(Epoch epoch) {
        const Mode mode = in_.mode();
        Roster roster = in_.roster();
        const std::vector<unsigned> lost = judge(roster, mode);
        const std::vector<Fetch> fetches = node_.configure(epoch, roster);
        host_.changed();
        return fmt::format(R"({{"lost":[{}],"transfers":{}}})", fmt::join(lost, ","),
                           json_array(host_.fetch(epoch, fetches, client_), transfer_json));
    }

    std::string retire(Epoch epoch) {
        in_.expect_end();
        for (unsigned group = 0; group < max_middleboxes; ++group) {
            retired_[group] = node_.store(group);
        }
        node_.retire(epoch);
        host_.changed();
        return "{}";
    }

    std::string resume(Epoch epoch) {
        in_.expect_end();
        node_.resume(epoch, host_.now());
        host_.changed();
        return "{}";
    }

    std::string fetch(Epoch epoch) {
        const auto group = static_cast<unsigned>(in_.number(max_middleboxes - 1));
        in_.expect_end();
        if (client_.suite() != Suite::encrypted) {
            throw Failure("request", "state is sent only on an encrypted connection");
        }
        if (!host_.wait_for_plan(epoch, client_)) throw Refusal("it was never configured");
        Writer message;
        Writer partition;
        for (size_t index = 0; index < state::partition_count; ++index) {
            partition.clear();
            if (!node_.save_partition(epoch, group, index, partition)) {
                throw Refusal("it is not configured");
            }
            if (message.bytes().empty()) message.put_raw(as_bytes(state_prefix));
            message(static_cast<uint32_t>(partition.bytes().size()));
            message.put_raw(partition.bytes());
            if (message.bytes().size() < state_batch && index + 1 < state::partition_count)
                continue;
            if (!client_.send(message.bytes())) throw Refusal("the client has gone");
            message.clear();
        }
        return "{}";
    }

    Node& node_;
    Host& host_;
    Client& client_;
    RequestReader in_;
    // Freeing a large store takes a while, so it is left until after the answer.
    std::array<std::shared_ptr<state::Store>, max_middleboxes> retired_;
};

}  // namespace

bool serve(Node& node, Host& host, Client& client, std::string_view request) {
    if (request == sign_of_life) return true;
    Command command(node, host, client, request);
    std::string answer;
    try {
        answer = "ok " + command.run();
    } catch (const Failure& failure) {
        answer = fmt::format("refused {} {}", failure.code(), failure.what());
    } catch (const Refusal& refusal) {
        answer = fmt::format("refused phase {}", refusal.what());
    }
    client.send(as_bytes(answer));
    return answer.starts_with("ok");
}

std::string fetch_request(Epoch epoch, unsigned group) {
    return fmt::format("fetch {} {}", epoch, group);
}

void add_state(Node::Download& download, Bytes message) {
    const std::string_view text = as_text(message);
    if (text == sign_of_life) return;
    if (text.starts_with("refused ")) {
        const size_t code_end = text.find(' ', text.find(' ') + 1);
        throw Refusal(std::string(text.substr(code_end + 1)));
    }
    if (!text.starts_with(state_prefix)) throw DecodeError("its state is incomplete");
    for (Bytes rest = message.subspan(state_prefix.size()); !rest.empty();) {
        Reader in(rest);
        const Bytes partition = in.take(in.read_count());
        download.add(partition);
        rest = rest.subspan(sizeof(uint32_t) + partition.size());
    }
}

}  // namespace pawl::ftc::control
