#include <gtest/gtest.h>

#include <fmt/core.h>

#include "lib/ftc/control_commands.hh"

namespace pawl::ftc::control {
namespace {

const state::Table<uint32_t, uint64_t> table("test.table", 1 << 20);

struct Recorder : Client {
    Suite suite() const override { return protection; }
    bool send(Bytes message) override {
        messages.emplace_back(as_text(message));
        return messages.size() < patience;
    }

    Suite protection = Suite::encrypted;
    size_t patience = SIZE_MAX;
    std::vector<std::string> messages;
};

NodeConfig config_of(uint8_t number) {
    NodeConfig config;
    config.incarnation = number;
    config.control = {IpAddress::v4(0x0a000000 + number), 7500};
    config.mac = {2, 0, 0, 0, 0, number};
    return config;
}

// A node of a chain of one middlebox with one replica. It fetches from `source`.
struct Machine : Host {
    explicit Machine(uint8_t number) : node(config_of(number)) {}

    Time now() override { return Time(1s); }
    Metrics metrics() const override { return {{"control_sessions", 3}}; }
    void changed() override {}
    bool wait_for_plan(Epoch, Client&) override { return true; }
    std::vector<Transfer> fetch(Epoch epoch, const std::vector<Fetch>& fetches, Client&) override {
        if (fetches.empty()) return {};
        Node::Download download = node.start_download();
        for (const std::string& message : source->converse(fetch_request(epoch, 0))) {
            if (!download.is_complete()) add_state(download, as_bytes(message));
        }
        node.install(epoch, 0, std::move(download));
        return {{0, source->node.config().control, 9, 8us, {"a \"quote\"\n"}}};
    }

    std::vector<std::string> converse(std::string_view request, Recorder client = {}) {
        serve(node, *this, client, request);
        return client.messages;
    }
    std::string ask(std::string_view request) { return converse(request).back(); }
    std::string report() { return to_hex(node.report()); }

    Node node;
    Machine* source = nullptr;
};

class ControlCommands : public testing::Test {
  protected:
    static std::string fence(Epoch epoch, Machine& first, Machine& second) {
        std::string roster;
        for (Machine* one : {&first, &second}) {
            const std::string answer = one->ask(fmt::format("fence {}", epoch));
            EXPECT_EQ(answer, R"(ok {"report":")" + one->report() + "\"}");
            roster += " " + one->report();
        }
        return roster;
    }
    void start_with(uint32_t records) {
        const std::string roster = fence(1, a, b);
        for (Machine* one : {&a, &b}) {
            ASSERT_EQ(one->ask("configure 1 start" + roster), R"(ok {"lost":[],"transfers":[]})");
            ASSERT_EQ(one->ask("resume 1"), "ok {}");
            state::Transaction transaction(0);
            for (uint32_t i = 0; i < records; ++i) {
                transaction.run(*one->node.store(0), Time(), nullptr,
                                [&] { transaction.put(table, i, i * 7); });
            }
        }
    }

    Machine a{1}, b{2}, c{3}, d{4};
};

TEST_F(ControlCommands, StatusOfASpare) {
    EXPECT_EQ(a.ask("status"),
              R"(ok {"phase":"spare","epoch":0,"position":null,"whole":false,"middleboxes":1,)"
              R"("failures":1,"incarnation":"0000000000000001","mac":"02:00:00:00:00:01",)"
              R"("logs":0,"records":{},"counters":{"control_sessions": 3},"report":")" +
                  a.report() + "\"}");
}

TEST_F(ControlCommands, ASignOfLifeHasNoAnswer) {
    EXPECT_TRUE(a.converse("working").empty());
}

TEST_F(ControlCommands, StateMovesInFewMessages) {
    start_with(50000);
    const std::string roster = fence(2, c, b);
    b.ask("configure 2 recover" + roster);
    c.source = &b;
    EXPECT_EQ(c.ask("configure 2 recover" + roster),
              R"(ok {"lost":[],"transfers":[{"group":0,"source":"10.0.0.2:7500","bytes":9,)"
              R"("microseconds":8,"failures":["a \u0022quote\u0022\u000a"]}]})");
    EXPECT_EQ(c.node.store(0)->records(), 50000U);
    EXPECT_EQ(c.node.store(0)->digest(), b.node.store(0)->digest());
    EXPECT_EQ(b.converse("fetch 2 0").size(), 6U);  // 600 kB in five, and the answer.
}

TEST_F(ControlCommands, StateGoesOnlyToAnEncryptedClientThatIsStillThere) {
    start_with(50000);
    b.ask("configure 2 recover" + fence(2, c, b));
    Recorder client;
    client.patience = 1;
    EXPECT_EQ(b.converse("fetch 2 0", client).at(1), "refused phase the client has gone");
    client.protection = Suite::hmac;
    EXPECT_EQ(b.converse("fetch 2 0", client).at(0),
              "refused request state is sent only on an encrypted connection");
}

TEST_F(ControlCommands, ADownloadTakesNothingButTheNextPartitions) {
    start_with(50000);
    b.ask("configure 2 recover" + fence(2, c, b));
    const std::vector<std::string> messages = b.converse("fetch 2 0");
    for (const std::string& wrong : {messages[1], messages[0].substr(0, 1000), messages.back()}) {
        Node::Download download = c.node.start_download();
        EXPECT_THROW(add_state(download, as_bytes(wrong)), DecodeError);
    }
    Node::Download download = c.node.start_download();
    EXPECT_THROW(add_state(download, as_bytes(b.ask("fetch 2 1"))), Refusal);
}

TEST_F(ControlCommands, ACheckJudgesByModeAndStopsNothing) {
    start_with(1);
    const auto check = [&](const std::string& mode, Machine& first, Machine& second) {
        return a.ask(fmt::format("check {} {} {}", mode, first.report(), second.report()));
    };
    EXPECT_EQ(check("start", c, d), R"(ok {"lost":[]})");
    EXPECT_EQ(check("start", c, b), "refused started 10.0.0.2:7500 holds a chain's state");
    EXPECT_EQ(check("recover", c, b), R"(ok {"lost":[]})");
    EXPECT_EQ(check("recover", c, d), "refused empty none of these nodes has any state");
    EXPECT_EQ(check("accept-loss", c, d), R"(ok {"lost":[0]})");
    EXPECT_EQ(check("recover", b, b), "refused roster 10.0.0.2:7500 is listed twice");
    EXPECT_EQ(a.node.status(a.now()).phase, Phase::running);
}

TEST_F(ControlCommands, AnOlderEpochIsToldThatItIsSuperseded) {
    const std::string roster = fence(5, a, b);
    fence(6, a, b);
    for (const std::string& request : std::vector<std::string>{
             "fence 5", "configure 5 start" + roster, "retire 5", "resume 5", "fetch 5 0"}) {
        EXPECT_TRUE(a.ask(request).starts_with("refused superseded ")) << request;
    }
    for (const char* request : {"fence 6", "resume 6", "retire 6", "resume 7"}) {
        EXPECT_TRUE(a.ask(request).starts_with("refused phase ")) << request;
    }
}

TEST_F(ControlCommands, MalformedRequestsChangeNothing) {
    Report shapeless = a.node.report();
    shapeless.shape.middleboxes = 9;
    for (const std::string& request :
         std::vector<std::string>{"",
                                  " ",
                                  "Status",
                                  "status now",
                                  "fence",
                                  "fence -1",
                                  "fence 1x",
                                  "fence  1",
                                  "fence 1 2",
                                  "fence 9007199254740992",
                                  "fence 99999999999999999999",
                                  "fetch 1 8",
                                  "check",
                                  "check maybe",
                                  "check start zz",
                                  "check start 0",
                                  "check start donors donors",
                                  "check start " + a.report() + "00",
                                  "check start " + a.report().substr(2),
                                  "check start " + to_hex(shapeless),
                                  std::string("fence 1\0", 8)}) {
        EXPECT_TRUE(a.ask(request).starts_with("refused request ")) << request;
    }
    EXPECT_EQ(a.node.status(a.now()).epoch, 0U);
}

TEST_F(ControlCommands, DamagedReportsAreAlwaysAnswered) {
    start_with(1);
    const std::string reports = a.report() + " " + b.report() + " donors " + c.report();
    for (size_t at = 0; at < reports.size(); ++at) {
        for (const char digit : {'0', '1', '8', 'f'}) {
            std::string damaged = reports;
            damaged[at] = digit;
            const std::string answer = a.ask("check recover " + damaged);
            EXPECT_TRUE(answer.starts_with("ok ") || answer.starts_with("refused ")) << damaged;
        }
    }
}

}  // namespace
}  // namespace pawl::ftc::control
