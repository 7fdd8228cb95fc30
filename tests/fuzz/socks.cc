// SOCKS5: a client's messages, answers about names, and the operator's rules and users.

#include "lib/socks/server.hh"
#include "tests/fuzz/conversation.hh"
#include "tests/fuzz/scenes.hh"

namespace pawl::fuzz {
namespace {

using namespace std::string_literals;

const std::string socks_login = "\5\2\0\2\1\3ann\2pw"s;
const std::string socks_by_address = "\5\1\0\1\x0a\0\0\x14\0\1"s;
const std::string socks_by_name = "\5\1\0\3\5A.org\0\1"s;

hatcp::Service socks_service(bool has_users) {
    return socks::Server::service(
        80, {.interface = {.address = {IpAddress::v4(0x0a000064), 24}},
             .users = has_users ? socks::Users("ann:pw") : socks::Users(),
             .rules = socks::Rules("deny port 2; deny name *.com; allow all")});
}

// The last byte of each of two addresses, and then the name.
std::string name_answer(Input& step) {
    socks::Names::Addresses addresses{IpAddress::v4(0x0a000000 + step.byte()),
                                      IpAddress::v4(0x0a000000 + step.byte())};
    std::erase(addresses, IpAddress::v4(0x0a000000));
    return socks::Names::answer(std::string(step.text()), addresses);
}

void run_socks_session(Input& input) {
    const uint8_t bits = input.byte();
    const bool has_users = (bits & 1) != 0;
    l7::Site site(socks_service(has_users));
    site.reloads = bits >= 192;
    converse(site, input, name_answer);
    const auto is_denied = [](const l7::Peer& server) { return server.port == 2; };
    require(std::ranges::none_of(site.servers, is_denied), "a denied port is never reached");
    require(!has_users || site.servers.empty() || input.text().find('w') != std::string::npos,
            "nobody gets through without the password");
}

Seeds socks_session_seeds() {
    const std::string found = chars({99, 20}) + "a.org";
    const std::string greeting = says(Say::client, "\5\1\0"s);
    return {"\0"s + script({greeting, says(Say::client, socks_by_address + "early"),
                            says(Say::server, "reply"), says(Say::client_closes),
                            says(Say::server_closes)}),
            "\xc1"s + script({says(Say::client, socks_login), says(Say::client, socks_by_name),
                              says(Say::command, found), says(Say::wait, "\2"),
                              says(Say::new_client, socks_login + socks_by_name)}),
            "\0"s + script({greeting, says(Say::client, "\5\1\0\4"s + std::string(18, '\1')),
                            says(Say::new_client,
                                 "\5\1\0\5\1\0\3\x09"
                                 "10.0.0.20\0\2"s)})};
}

// Reads as a session does, and returns the message if it is whole.
std::optional<Buffer> socks_message(Bytes stream, size_t (*size_of)(Bytes)) {
    for (Buffer message;;) {
        const size_t size = size_of(message);
        require(size >= message.size() && size <= 513,
                "a message's size is bounded, and only grows");
        if (size == message.size()) return message;
        if (size > stream.size()) return std::nullopt;
        message = Buffer(stream.begin(), stream.begin() + size);
    }
}

void run_socks_parsers(Input& input) {
    if (const auto greeting = socks_message(input.rest(), socks::size_of_greeting)) {
        if (socks::is_socks5(*greeting)) socks::offers(*greeting, socks::Method::password);
    }
    if (const auto login = socks_message(input.rest(), socks::size_of_login))
        socks::read_login(*login);
    if (const auto message = socks_message(input.rest(), socks::size_of_request)) {
        const std::string name = socks::read_request(*message).name;
        require(name.empty() || socks::host_name(name) == name, "a request's name is a host's");
    }
    try {
        socks::Users(input.text()).accepts({"ann", "pw"});
    } catch (const std::invalid_argument& error) {
        require(*error.what() != 0, "a refusal has a message");
    }
    std::optional<socks::Rules> rules;
    try {
        rules.emplace(input.text());
    } catch (const std::invalid_argument&) {
        return;
    }
    require(socks::Rules(rules->text()).text() == rules->text(), "rules survive printing");
    const socks::Attempt attempt{l7::backend(1).address, "ann", "www.a.org", 443};
    require(!rules->allow(attempt, attempt.client, false) || rules->may_allow(attempt),
            "a name that would be allowed is looked up");
}

Seeds socks_parser_seeds() {
    return {socks_login,
            socks_login.substr(4),
            socks_by_address,
            socks_by_name,
            "# users\r\nann:pw\r\nbob:a:b\n",
            "deny to 10.0.0.0/8 port 1-80; allow name *.a.org user ann, allow from 2001:db8::/32"};
}

}  // namespace

Scene socks_scene() {
    l7::Site site(socks_service(true));
    site.reloads = false;
    for (const std::string& sent : {socks_login.substr(0, 6), socks_login + socks_by_name,
                                    socks_login + socks_by_address + "early"}) {
        site.connect(sent);
    }
    return Scene::of(site.shard());
}

Harnesses socks_target() {
    return {{"socks.parsers", run_socks_parsers, socks_parser_seeds},
            {"socks.session", run_socks_session, socks_session_seeds, 300}};
}

}  // namespace pawl::fuzz
