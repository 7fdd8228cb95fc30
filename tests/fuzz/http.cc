// HTTP and TLS's hello, for the balancer and for TRODS, with TRODS's table, store and messages.

#include "lib/http/body_reader.hh"
#include "lib/http/head_reader.hh"
#include "lib/http/request.hh"
#include "lib/l7/client_hello.hh"
#include "lib/l7/first_request.hh"
#include "lib/l7/rewrite.hh"
#include "lib/trods/exchange.hh"
#include "lib/trods/memcached.hh"
#include "tests/fuzz/conversation.hh"
#include "tests/fuzz/meddler.hh"
#include "tests/fuzz/scenes.hh"
#include "tests/sim/trods_world.hh"

namespace pawl::fuzz {
namespace {

using namespace std::string_literals;

constexpr size_t at_once = SIZE_MAX / 2;

const std::string http_get =
    "GET /a/%2e%2E/b?q HTTP/1.1\r\nHost: A.org:80\r\nConnection: keep-alive, x\r\nX: 1\r\n"
    "X-Forwarded-For: 1.2.3.4\r\nRange: bytes=1-4\r\nCookie: c\r\n\r\n";
const std::string http_post =
    "POST http://a.org/ HTTP/1.1\r\nHost: b\r\nTransfer-Encoding: chunked\r\n"
    "Expect: 100-continue\r\n\r\n3;x=y\r\nabc\r\n0\r\nT: v\r\n\r\n";
const std::string http_upgrade =
    "GET / HTTP/1.1\r\nHost: [::1]\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n";
const std::string http_part =
    "HTTP/1.1 206 Partial\r\nContent-Length: 4\r\nContent-Range: bytes 1-4/9\r\nETag: \"e\"\r\n"
    "Last-Modified: Thu, 01 Jan 1970 00:00:01 GMT\r\nAccept-Ranges: bytes\r\n\r\nbody";
const std::string http_chunks =
    "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    "1\r\na\r\n0\r\n\r\n";
const std::string object_list = "pawl-objects 1\n# files\n" + std::string(32, 'a') +
                                " 9 1 /a%20b\n" + std::string(32, 'b') + "\t9 1 /b\n";

std::string tls_hello() {
    const auto sized = [](size_t width, const std::string& text) {
        return encoded(text).substr(4 - width);
    };
    const std::string name = "\0\0"s + sized(2, sized(2, "\0"s + sized(2, "a.org")));
    const std::string message =
        "\1" + sized(3, "\3\3" + std::string(32, 'r') + sized(1, "") + sized(2, "\x13\1") +
                            sized(1, "\0"s) + sized(2, name));
    return "\x16\3\1" + sized(2, message.substr(0, 9)) + "\x16\3\1" + sized(2, message.substr(9));
}

// Returns what it has passed on, and how it has ended.
std::string read_body(http::Framing framing, std::string_view stream, size_t piece) {
    http::BodyReader body(framing);
    std::string out;
    while (!stream.empty() && !body.complete() && !body.failed()) {
        const std::string_view part = stream.substr(0, piece);
        size_t taken = std::min<uint64_t>(body.data_ahead(), part.size());
        out += part.substr(0, taken);
        if (taken == 0) {
            taken = body.read_framing(part, out, l7::may_trail);
        } else {
            body.pass(taken);
        }
        require(taken > 0, "a body makes progress");
        stream.remove_prefix(taken);
    }
    return out + encoded(body.complete(), body.failed(), stream.size());
}

void check_body(http::Framing framing, std::string_view stream, size_t piece) {
    require(read_body(framing, stream, piece) == read_body(framing, stream, at_once),
            "a body is the same however it is cut");
}

std::pair<http::HeadReader, size_t> read_head(std::string_view stream, size_t piece) {
    http::HeadReader reader;
    size_t taken = 0;
    for_each_piece(as_bytes(stream), piece,
                   [&](Bytes part) { taken += reader.read(as_text(part), 1024); });
    return {reader, taken};
}

// The next recipient must find the one message that we did.
template <class Head>
Head read_again(const std::string& text) {
    http::HeadReader reader;
    require(reader.read(text, SIZE_MAX) == text.size() && reader.complete(), "one head is sent");
    Head head = Head::parse(text);
    require(head.error == http::Status::ok || head.fields.size() >= Head::max_fields,
            "a head that is sent is sound");
    return head;
}

void check_request(const http::RequestHead& request) {
    const auto authority = request.authority();
    const std::string path = l7::canonical_path(request.path);
    require(!path.starts_with('/') || (path + '/').find("/../") == std::string::npos,
            "a canonical path has no dot segments");
    trods::is_private(request, std::array{"/a"s});
    if (trods::is_repeatable(request)) {
        read_again<http::RequestHead>(trods::request_for_rest(request, 1, 9));
    }
    if (!authority || request.method == "CONNECT") return;  // The balancer refuses these.
    l7::canonical_host(*authority);
    const std::string text =
        l7::forwarded_request(request, *authority, "::1", l7::ForwardedFor::append);
    const auto again = read_again<http::RequestHead>(text);
    require(again.error != http::Status::ok ||
                (again.method == request.method && again.path == request.path &&
                 again.is_chunked == request.is_chunked &&
                 again.content_length == request.content_length),
            "a forwarded request has the same target and framing");
}

void check_response(const http::ResponseHead& response, std::string text) {
    static const auto objects = trods::ObjectTable::parse(object_list);
    const auto request = http::RequestHead::parse("GET /b HTTP/1.1\r\nHost: a\r\n\r\n");
    if (const auto described = trods::describe(request, response, objects))
        trods::can_resume(*described);
    const std::string forwarded = l7::forwarded_response(response, l7::Intent::keep, true);
    const auto again = read_again<http::ResponseHead>(forwarded);
    require(again.error != http::Status::ok ||
                (again.framing(false).kind == response.framing(false).kind &&
                 again.framing(false).length == response.framing(false).length),
            "a forwarded response has the same framing");
    if (!trods::pad(text, 16)) return;
    require(text.size() % 16 == 0 &&
                read_again<http::ResponseHead>(text).content_length == response.content_length,
            "padding changes only a head's size");
}

void run_messages(Input& input) {
    const size_t piece = 1 + input.byte();
    const std::string_view stream = input.text();
    http::Request::parse(stream);
    const auto [reader, taken] = read_head(stream, at_once);
    require(encoded(read_head(stream, piece)) == encoded(reader, taken),
            "a head is the same however it is cut");
    if (!reader.complete()) return;
    if (const auto request = http::RequestHead::parse(reader.text());
        request.error == http::Status::ok) {
        check_request(request);
        check_body(request.framing(), stream.substr(taken), piece);
    }
    if (const auto response = http::ResponseHead::parse(reader.text());
        response.error == http::Status::ok) {
        check_response(response, std::string(reader.text()));
        check_body(response.framing(false), stream.substr(taken), piece);
    }
}

std::string memcached_answers(Bytes replies, size_t piece) {
    trods::Memcached client(1s);
    client.connected({});
    client.receive("VERSION 1\r\n", {});
    std::string answers;
    for (int left = 4; left > 0; --left) {
        client.get("key", [&](std::optional<Bytes> value) {
            answers += value ? text_of(*value) + "," : "-";
        });
    }
    client.output({});
    bool is_open = true;
    for_each_piece(replies, piece,
                   [&](Bytes part) { is_open = is_open && client.receive(as_text(part), {}); });
    return answers + (is_open ? "open" : "closed");
}

// The smaller parsers, each of which gets the same text.
void run_texts(Input& input) {
    using Hello = l7::ClientHello;
    const size_t cut = 1 + input.byte();
    const Input start(input.rest().first(std::min(cut, input.rest().size())));
    const Hello whole = Hello::parse(input.rest());
    const Hello early = Hello::parse(start.rest());
    if (early.status == Hello::Status::partial) {
        require(early.wanted > start.rest().size(), "a partial hello wants more");
        require(whole.status != Hello::Status::complete || early.wanted <= input.rest().size(),
                "a partial hello wants no more than there will be");
    } else {
        require(whole.status == early.status && whole.server_name == early.server_name,
                "later bytes do not change a hello");
    }
    const auto early_key = l7::FirstRequestProxy::key_of(start.text());
    const auto key = l7::FirstRequestProxy::key_of(input.text());
    require(!early_key || early_key == key, "later bytes do not change a request's key");
    require(memcached_answers(input.rest(), cut) == memcached_answers(input.rest(), at_once),
            "memcached's replies are the same however they are cut");
    for (const auto parse :
         {+[](std::string_view text) { trods::ObjectTable::parse(text).find("/%61"); },
          +[](std::string_view text) { l7::Route::parse_list(text); }}) {
        try {
            parse(input.text());
        } catch (const std::invalid_argument& error) {
            require(*error.what() != 0, "a refusal has a message");
        }
    }
}

Seeds each_cut_at(uint8_t cut, Seeds texts) {
    for (std::string& text : texts) text.insert(0, chars({cut}));
    return texts;
}

Seeds message_seeds() {
    return each_cut_at(3, {http_get, http_post, http_upgrade, http_part, http_chunks.substr(25),
                           "\r\nCONNECT a:1 HTTP/1.0\r\nContent-Length: 1, 1\r\n\r\nx"});
}

Seeds text_seeds() {
    return each_cut_at(20,
                       {tls_hello(), object_list, "*2\r\n$3\r\nGET\r\n$1\r\nk\r\n", "get key\r\n",
                        "VALUE k 0 2\r\nab\r\nEND\r\nEND\r\nSTORED\r\nSERVER_ERROR x\r\n",
                        "*=10.0.0.1:1 *.org/a/b=10.0.0.2:2,[::2]:3"});
}

l7::Settings balancer_settings(uint8_t bits) {
    l7::Settings settings = l7::settings_for({});
    settings.routes = l7::Route::parse_list("*=10.0.0.20:1,10.0.0.20:99 a.org/b=10.0.0.20:2");
    settings.method = static_cast<l7::Method>(bits % 5);
    settings.check = (bits & 8) != 0 ? l7::Check::http : l7::Check::none;
    settings.max_head = 1024;
    return settings;
}

void run_balancer(Input& input) {
    const uint8_t bits = input.byte();
    l7::Site site(balancer_settings(bits));
    site.reloads = bits >= 192;
    converse(site, input, [&](Input& step) {
        const auto verb = static_cast<l7::Change::Verb>(step.byte() % 4);
        const Endpoint backend = l7::backend(1 + step.byte() % 3);
        l7::Change change{verb, std::string(step.text()), {backend}};
        try {
            l7::Directory(site.state().directory).apply(change, site.state().settings.routes);
        } catch (const std::invalid_argument&) {
            change.verb = l7::Change::Verb::reset;  // The element would have refused it.
        }
        return l7::Balancer::command_for(change);
    });
}

Seeds balancer_seeds() {
    const auto exchange = [](const std::string& request, const std::string& response) {
        return script({says(Say::client, request), says(Say::server, response)});
    };
    return {"\0"s + exchange(http_get + http_get, http_part) + says(Say::server_aborts),
            "\xc1"s + exchange(http_post, http_chunks) +
                exchange(http_get, "HTTP/1.0 200 OK\r\n\r\nx") + says(Say::server_closes),
            "\2"s +
                exchange(http_upgrade,
                         "HTTP/1.1 101 \r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\nx") +
                says(Say::client_closes),
            "\3"s + exchange(tls_hello(), "reply"),
            "\x08"s + script({says(Say::server, http_part), says(Say::command, "\2"),
                              says(Say::wait, "\1")})};
}

// Downloads through a TRODS farm, whose frames and messages are edited, and the loss of a server.
void run_trods(Input& input) {
    using trods::Storage;
    sim::web::Farm farm(
        {.storage = input.pick({Storage::hybrid, Storage::timestamps, Storage::key_value})});
    std::vector<sim::Machine*> machines{&farm.balancer};
    for (sim::web::ServerBox& server : farm.servers) machines.push_back(&server);
    Meddler meddler(farm.network, Edits(input, Meddler::all_kinds), machines);
    const trods::Service service{{IpAddress::v4(0x0a000064), 24}};
    for (const uint8_t use : {'H', 'R'}) meddler.know(service.identity(0, use));
    farm.start();
    for (const char* path : {"/2", "/4"}) {
        farm.browser.visit({.requests = {{path}, {"/1", "HEAD"}},
                            .start = farm.network.now(),
                            .read_delay = 700ms});
    }
    const auto run_for = [&](Duration time) {
        meddler.run_until([&] { return farm.browser.read(farm.network.now()), false; }, time);
    };
    run_for(600ms);
    for (sim::web::ServerBox& server : farm.servers) {
        if (server.reading("connections") == 0) continue;
        server.power_off();
        break;
    }
    run_for(500ms);
}

}  // namespace

Scene balancer_scene() {
    l7::Site site(balancer_settings(8));
    site.reloads = false;
    for (const std::string& sent :
         {http_get.substr(0, 30), http_post.substr(0, http_post.size() - 4),
          tls_hello().substr(0, 20), tls_hello(), http_get}) {
        site.connect(sent);
    }
    site.say(site.servers.back(), http_chunks.substr(0, http_chunks.size() - 8));
    return Scene::of(site.shard());
}

Harnesses http_target() {
    return {{"http.messages", run_messages, message_seeds},
            {"http.texts", run_texts, text_seeds},
            {"http.balancer", run_balancer, balancer_seeds, 300},
            {"http.trods", run_trods,
             [] {
                 return Meddler::seeds({0, 1, 2}, 3);
             },
             15}};
}

}  // namespace pawl::fuzz
