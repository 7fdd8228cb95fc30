// Where the balancer sends requests and TLS connections.

#include <fmt/core.h>

#include <set>

#include "lib/l7/client_hello.hh"
#include "lib/l7/first_request.hh"
#include "lib/l7/report.hh"
#include "lib/l7/upstream.hh"
#include "tests/unit/l7_fixture.hh"

namespace pawl::l7 {
namespace {

using namespace std::string_literals;
using Verb = Change::Verb;

const std::string ok = "HTTP/1.1 204 Done\r\n\r\n";

std::string request(std::string_view path = "/", std::string_view host = "x") {
    return fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\n\r\n", path, host);
}

// Which backend was asked, for a request that stays unanswered.
int start(Site& site, const std::string& text = request()) {
    site.connect(text);
    Peer& server = site.asked();
    server.take();
    return server.port;
}

// Which backends answer `count` requests.
std::vector<int> serve(Site& site, Peer& client, int count, const std::string& text = request()) {
    std::vector<int> ports;
    while (count-- > 0) {
        site.say(client, text);
        Peer& server = site.asked();
        server.take();
        site.say(server, ok);
        EXPECT_EQ(client.take(), ok);
        ports.push_back(server.port);
    }
    return ports;
}

std::string listing(const Site& site) {
    Report report;
    report.add(site.state());
    return report.backends();
}

Settings routed(std::string_view routes) {
    Settings settings = settings_for({});
    settings.routes = Route::parse_list(routes);
    return settings;
}

TEST(L7Routes, TheMostExactHostWinsAndThenTheLongestPath) {
    Site site(
        routed("*=10.0.0.20:1 /api=10.0.0.20:2 /api/v2/=10.0.0.20:3 *.org=10.0.0.20:4 "
               "*.b.org=10.0.0.20:5 A.b.org/api=10.0.0.20:6"));
    const std::tuple<const char*, const char*, int> cases[] = {
        {"x", "/", 1},
        {"x", "/apis", 1},
        {"x", "/api?v2", 2},
        {"x", "/api/v2", 3},
        {"x", "/api/v2/a", 3},
        {"x", "/api/v2/../a", 2},
        {"x", "//%61pi/.", 2},
        {"x", "/api/%2e%2e", 1},
        {"org", "/", 1},
        {"b.org", "/api", 4},
        {"a.b.org", "/", 5},
        {"a.B.org.:80", "/api/v2", 6},
        {"x", "http://b.org", 4},
    };
    Peer& client = site.connect();
    for (const auto& [host, path, port] : cases) {
        EXPECT_EQ(serve(site, client, 1, request(path, host))[0], port) << host << path;
    }
    EXPECT_EQ(site.servers.size(), 6);
}

TEST(L7Routes, RefusesBadOnes) {
    for (const char* text : {"a", "=10.0.0.1:1", "a=10.0.0.1",
                             "a:80=", "a*b=", "*.=", "/a*=", "/a%0a=", "a= A/=", "/= *="}) {
        EXPECT_THROW(Balancer::service(80, routed(text)), std::invalid_argument) << text;
    }
}

TEST(L7Routes, TheLimitIncludesTheFallback) {
    std::string routes;
    for (size_t count = 1; count < Directory::max_routes; ++count) {
        routes += fmt::format("/{}= ", count);
    }
    EXPECT_EQ(Directory(Route::parse_list(routes)).routes().size(), Directory::max_routes);
    EXPECT_NO_THROW(Balancer::service(80, routed(routes + "*=")));
    EXPECT_THROW(Balancer::service(80, routed(routes + "/more=")), std::invalid_argument);
}

TEST(L7Methods, RoundRobinTakesTurnsForEachRequest) {
    Site site(settings_for({backend(1), backend(2), backend(3)}));
    EXPECT_EQ(serve(site, site.connect(), 7), std::vector({1, 2, 3, 1, 2, 3, 1}));
    EXPECT_EQ(site.counters().connects, 3);
    EXPECT_EQ(site.counters().reuses, 4);
}

TEST(L7Methods, AClientHoldsFewSpareConnections) {
    std::vector<Endpoint> all;
    for (uint16_t number = 1; number <= 12; ++number) all.push_back(backend(number));
    Site site(settings_for(all));
    serve(site, site.connect(), 12);
    EXPECT_EQ(std::ranges::count(site.servers, false, &Peer::heard_end), Upstream::max_spares);
    EXPECT_EQ(site.counters().spares_evicted, 12 - Upstream::max_spares);
}

TEST(L7Methods, LeastConnectionsAvoidsBusyBackends) {
    Settings settings = settings_for({backend(1), backend(2), backend(3)});
    settings.method = Method::least_connections;
    Site site(settings);
    EXPECT_EQ(start(site), 1);
    Peer& client = site.connect();
    EXPECT_EQ(serve(site, client, 4), std::vector({2, 3, 2, 3}));
    EXPECT_EQ(start(site), 2);
    EXPECT_EQ(serve(site, client, 2), std::vector({3, 3}));
}

TEST(L7Methods, HashingMovesOnlyTheKeysOfABackendThatLeaves) {
    Settings settings = settings_for({backend(1), backend(2), backend(3)});
    for (const Method method : {Method::hash_path, Method::hash_host, Method::hash_client}) {
        settings.method = method;
        Site site(settings);
        Peer& client = site.connect();
        const auto port_for = [&](int key) {
            const auto text = method == Method::hash_host ? request("/", std::to_string(key))
                                                          : request(fmt::format("/{}", key));
            return serve(site, client, 1, text)[0];
        };
        std::vector<int> before(30);
        for (int key = 0; key < 30; ++key) before[key] = port_for(key);
        EXPECT_EQ(std::set(before.begin(), before.end()).size(),
                  method == Method::hash_client ? 1 : 3);
        site.change({Verb::remove, "", {backend(before[0])}});
        for (int key = 0; key < 30; ++key) {
            EXPECT_EQ(port_for(key) == before[key], before[key] != before[0]) << key;
        }
    }
}

TEST(FirstRequest, ItsKeyIsTheSameHoweverMuchFollows) {
    const std::vector<std::array<std::string, 2>> requests = {
        {"GET /a/b?c HTTP/1.1\r\n", "/a/b?c"},
        {"get user:7\r\n", "user:7"},
        {"PING\n", ""},
        {"*1\r\n", ""},
        {"*3\r\n$3\r\nSET\r\n$4\r\nk\r\ny\r\n", "k\r\ny"},
    };
    for (const auto& [text, key] : requests) {
        for (size_t size = 0; size < text.size(); ++size) {
            EXPECT_EQ(FirstRequestProxy::key_of(text.substr(0, size)), std::nullopt) << text;
        }
        EXPECT_EQ(FirstRequestProxy::key_of(text), key);
        EXPECT_EQ(FirstRequestProxy::key_of(text + "more words\r\n"), key);
    }
    EXPECT_EQ(FirstRequestProxy::key_of("*2\r\n$18446744073709551615\r\nx\r\n"), std::nullopt);
}

TEST(L7Retries, AnyRequestGoesOnToTheNextBackendWhenAConnectFails) {
    Site site(settings_for({backend(99), silent_backend, backend(1)}));
    site.connect("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\nhi");
    EXPECT_TRUE(site.servers.empty());
    site.pass(3100ms);
    EXPECT_TRUE(site.asked().take().ends_with("\r\n\r\nhi"));
    EXPECT_EQ(site.counters().connect_failures, 2);
    EXPECT_EQ(site.counters().retries, 2);
}

TEST(L7Retries, TheLastFailureDecidesTheStatus) {
    const auto status = [](std::vector<Endpoint> backends) {
        Settings settings = settings_for(std::move(backends));
        settings.retries = 1;
        Site site(settings);
        Peer& client = site.connect(request());
        site.pass(4s);
        return client.take().substr(0, 12);
    };
    EXPECT_EQ(status({}), "HTTP/1.1 503");
    EXPECT_EQ(status({backend(98), backend(99), backend(1)}), "HTTP/1.1 502");
    EXPECT_EQ(status({backend(99), silent_backend}), "HTTP/1.1 504");
}

TEST(L7Changes, WorkUnderWayOutlastsADrainAndARemoval) {
    Site site;
    Peer& client = site.connect(request());
    Peer& first = site.asked();
    first.take();
    site.change({Verb::add, "", {backend(2)}});
    site.change({Verb::drain, "", {backend(1)}});
    EXPECT_EQ(serve(site, site.connect(), 2), std::vector({2, 2}));
    EXPECT_EQ(listing(site), "10.0.0.20:1 draining 1 1\n10.0.0.20:2 active 0 2\n");
    site.change({Verb::remove, "", {backend(1)}});
    EXPECT_EQ(listing(site), "10.0.0.20:1 removed 1 0\n10.0.0.20:2 active 0 2\n");
    site.say(first, ok);
    EXPECT_EQ(client.take(), ok);
    EXPECT_TRUE(first.heard_end);
    EXPECT_EQ(listing(site), "10.0.0.20:2 active 0 2\n");
    site.change({Verb::reset});
    EXPECT_EQ(serve(site, client, 2), std::vector({1, 1}));
}

TEST(L7Changes, ARefusedOneChangesNothing) {
    Directory directory(Route::parse_list("a=10.0.0.20:1 b=10.0.0.20:1"));
    Change flood{Verb::add};
    for (size_t port = 1; port <= Directory::max_backends + 1; ++port) {
        flood.backends.push_back(backend(port));
    }
    for (const Change& change :
         {flood, Change{Verb::add, "c", {backend(2)}},
          Change{Verb::remove, "", {backend(1), backend(2)}},
          Change{Verb::remove, "*", {backend(1)}}, Change{Verb::drain, "a", {backend(1)}}}) {
        EXPECT_THROW(directory.apply(change, {}), std::invalid_argument);
        EXPECT_EQ(directory.backends().size(), 1);
    }
    directory.apply({Verb::remove, "a", {backend(1)}}, {});
    EXPECT_TRUE(directory.route_for("a", "").members.empty());
    EXPECT_TRUE(directory.takes_requests(backend(1)));
}

TEST(L7Changes, OutlastAHandoverUnlessTheRoutesDiffer) {
    Settings settings = settings_for({backend(1)});
    Site site(settings);
    Peer& client = site.connect();
    site.change({Verb::add, "*", {backend(2)}});
    settings.idle_timeout = 5s;
    site.hand_over(settings);
    EXPECT_EQ(serve(site, client, 2), std::vector({1, 2}));
    site.hand_over(settings_for({backend(3)}));
    EXPECT_EQ(serve(site, client, 2), std::vector({3, 3}));
}

TEST(L7Checks, TcpChecksTakeOutWhatRefusesOrIsSilent) {
    Settings settings = settings_for({backend(1), backend(99), silent_backend});
    settings.check = Check::tcp;
    Site site(settings);
    site.pass(5s);
    EXPECT_EQ(listing(site).find("down"), std::string::npos);
    site.pass(4s);
    EXPECT_EQ(listing(site),
              "10.0.0.20:1 active 0 0\n10.0.0.20:99 down 0 0\n10.0.0.99:80 down 0 0\n");
    EXPECT_EQ(serve(site, site.connect(), 3), std::vector({1, 1, 1}));
    EXPECT_EQ(site.counters().connect_failures, 0);
}

TEST(L7Checks, HttpChecksCountAnswersInARow) {
    Settings settings = settings_for({backend(1)});
    settings.check = Check::http;
    settings.check_path = "/health";
    settings.check_port = 2;
    Site site(settings);
    const std::string bad = "HTTP/1.1 500 No\r\n\r\n";
    const std::pair<std::string, bool> rounds[] = {
        {bad, true},  {bad, true}, {ok, true},  {bad, true}, {"?\r\n", true},
        {bad, false}, {ok, false}, {"", false}, {ok, false}, {"HTTP/1.1 103 \r\n\r\n" + ok, true}};
    site.pass(1s);
    for (const auto& [answer, is_up] : rounds) {
        site.pass(2s);
        Peer& server = site.asked();
        EXPECT_EQ(server.port, 2);
        EXPECT_TRUE(server.take().starts_with("GET /health HTTP/1.1\r\nHost: 10.0.0.20:2\r\n"));
        site.say(server, answer);
        EXPECT_EQ(site.state().directory.takes_requests(backend(1)), is_up) << site.servers.size();
    }
}

TEST(L7ProxyProtocol, StartsEachBackendConnectionOnce) {
    Settings settings = settings_for({backend(99), backend(1)});
    settings.proxy_protocol = hatcp::ProxyProtocol::v1;
    Site site(settings);
    Peer& client = site.connect(request() + request());
    Peer& server = site.asked();
    EXPECT_TRUE(server.take().starts_with(
        fmt::format("PROXY TCP4 10.0.0.20 10.0.0.100 {} 80\r\nGET ", client.port)));
    site.say(server, ok);
    EXPECT_TRUE(server.take().starts_with("GET "));
}

std::string sized(int width, const std::string& body) {
    std::string length;
    while (width-- > 0) length += static_cast<char>(body.size() >> 8 * width);
    return length + body;
}

std::string name_extension(const std::string& name) {
    return "\0\0"s + sized(2, sized(2, "\0"s + sized(2, name)));
}

std::string hello(const std::string& extensions, size_t record_size = 1 << 14) {
    const std::string message =
        "\1" + sized(3, "\3\3" + std::string(32, 'r') + sized(1, "id") + sized(2, "\x13\1") +
                            sized(1, "\0"s) + sized(2, "\0\x17\0\0"s + extensions));
    std::string records;
    for (size_t at = 0; at < message.size(); at += record_size) {
        records += "\x16\3\1" + sized(2, message.substr(at, record_size));
    }
    return records;
}

TEST(L7Tls, AHelloIsPartialUntilItsLastByteHoweverItIsCut) {
    for (const size_t record_size : {1, 3, 50, 1000}) {
        const std::string stream = hello(name_extension("a.org"), record_size);
        for (size_t size = 0; size < stream.size(); ++size) {
            const auto part = ClientHello::parse(as_bytes(stream).first(size));
            ASSERT_EQ(part.status, ClientHello::Status::partial) << size;
            ASSERT_TRUE(part.wanted > size && part.wanted <= stream.size()) << size;
        }
        EXPECT_EQ(ClientHello::parse(as_bytes(stream)).server_name, "a.org");
    }
}

TEST(L7Tls, PassesThroughUnchangedToTheBackendForTheName) {
    Site site(routed("*=10.0.0.20:1 *.org=10.0.0.20:2 a.org/path=10.0.0.20:3"));
    EXPECT_EQ(start(site, hello("")), 1);
    const std::string stream = hello(name_extension("A.org"), 20) + "early data";
    Peer& client = site.connect();
    for (const char byte : stream) site.say(client, {&byte, 1});
    Peer& server = site.asked();
    EXPECT_EQ(server.port, 2);
    EXPECT_EQ(server.take(), stream);
    site.say(server, "reply");
    EXPECT_EQ(client.take(), "reply");
    site.pass(61min);
    EXPECT_TRUE(client.was_reset && server.was_reset);
    EXPECT_EQ(site.counters().tunnel_timeouts, 2);
}

TEST(L7Tls, WhatCannotBeRoutedGetsAnAlert) {
    Settings settings = routed("a=10.0.0.20:1");
    settings.mode = Mode::tls;
    Site site(settings);
    const std::string alert = "\x15\3\3\0\2\2"s;
    for (const std::string& stream :
         {request(), "\x16\3\1\0\0....."s, "\x16\3\1\0\4\1\xff\xff\xff"s, hello("\0\0\0\x09"s),
          hello(name_extension("a") + name_extension("b")), hello(name_extension("a\r\n"))}) {
        EXPECT_EQ(site.connect(stream).take(), alert + "\x32");
    }
    EXPECT_EQ(site.connect(hello(name_extension("b"))).take(), alert + "\x50");
    Peer& slow = site.connect("\x16\3");
    site.pass(11s);
    EXPECT_TRUE(slow.heard_end);
    EXPECT_TRUE(site.servers.empty());

    settings.mode = Mode::http;
    site.hand_over(settings);
    EXPECT_TRUE(site.connect(hello("")).take().starts_with("HTTP/1.1 400"));
}

}  // namespace
}  // namespace pawl::l7
