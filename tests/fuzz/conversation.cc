#include "tests/fuzz/conversation.hh"

namespace pawl::fuzz {

void converse(l7::Site& site, const Input& input,
              const std::function<std::string(Input& step)>& command_from) {
    l7::Peer* client = &site.connect();
    int waits_left = 3;
    for (Input& step : input.steps()) {
        const auto who = static_cast<Say>(step.byte());
        const bool is_server =
            who == Say::server || who == Say::server_closes || who == Say::server_aborts;
        if (is_server && site.servers.empty()) continue;
        l7::Peer& peer = is_server ? site.servers.back() : *client;
        switch (who) {
            case Say::new_client: client = &site.connect(step.text()); break;
            case Say::command: site.command(command_from(step)); break;
            case Say::wait:
                if (waits_left-- > 0) site.pass(step.pick({1s, 4s, 11s}));
                break;
            case Say::server_aborts: peer.aborts = true; [[fallthrough]];
            case Say::client_closes:
            case Say::server_closes: site.hang_up(peer); break;
            default:
                if (!peer.closes) site.say(peer, step.text());
        }
    }
}

}  // namespace pawl::fuzz
