#include "tests/sim/trods_world.hh"

#include <fmt/core.h>

namespace pawl::sim::web {
namespace {

constexpr uint32_t server_count = 3;

Endpoint host_at(uint32_t last_byte) {
    return {IpAddress::v4(0x0a000000 + last_byte), 7400};
}

trods::Settings settings_for(const Farm::Setup& setup, uint32_t server) {
    return {.service = {{host_at(100).address, 24}},
            .listen = host_at(11 + server),
            .balancer = host_at(10),
            .mac = {2, 0, 0, 0, 1, static_cast<uint8_t>(server)},
            .storage = setup.storage};
}

trods::Pool pool_for(const Farm::Setup& setup) {
    trods::Pool pool{.hashing = setup.hashing};
    for (uint32_t server = 0; server < server_count; ++server)
        pool.servers.push_back(settings_for(setup, server).listen);
    return pool;
}

tcp::Config without_offload(tcp::Config config) {
    config.segmentation_offload = false;
    return config;
}

}  // namespace

FakeMemcached::FakeMemcached(Network& network) {
    cut_both(Cut::silent);
    network.attach(*this);
}

void FakeMemcached::submit(const std::shared_ptr<Line>& line, std::string commands, Time at) {
    line->busy_until = is_up ? std::max(line->busy_until, at) : never;
    if (line->busy_until != never)
        waiting_.emplace(line->busy_until, std::pair(line, std::move(commands)));
}

void FakeMemcached::run(Time /*now*/) {
    inbox.clear();
    if (waiting_.empty()) return;
    const auto [line, commands] = std::move(waiting_.extract(waiting_.begin()).mapped());
    for (std::string_view rest = commands; !rest.empty();) {
        std::string_view words = http::take_until(rest, '\n');
        words.remove_suffix(1);
        const std::string_view verb = http::take_until(words, ' ');
        const std::string key(http::take_until(words, ' '));
        if (verb == "set") {
            const size_t size = std::stoul(std::string(words.substr(words.rfind(' '))));
            values[key] = rest.substr(0, size);
            rest.remove_prefix(size + 2);
            line->replies += "STORED\r\n";
        } else if (verb == "get" && values.contains(key)) {
            line->replies +=
                fmt::format("VALUE {} 0 {}\r\n{}\r\nEND\r\n", key, values[key].size(), values[key]);
        } else if (verb == "delete") {
            values.erase(key);
        } else {
            line->replies += verb == "get" ? "END\r\n" : "VERSION 1\r\n";
        }
    }
}

Box::Box(Network& network, const Endpoint& address) : network_(network), address_(address) {
    sync_address = address.address;
    network.attach(*this);
}

// Cut up as by a device, so that each segment meets its own fate.
void Box::send_frame(Frame frame) {
    const size_t unit = frame.offload.segment_size;
    if (unit == 0) return network_.send_frame(*this, frame);
    const ParsedFrame whole(frame.data.bytes());
    for (size_t at = 0; at < whole.payload.size(); at += unit) {
        const Bytes part = whole.payload.subspan(at, std::min(unit, whole.payload.size() - at));
        TcpHeader header = whole.tcp;
        header.sequence += at;
        if (at + unit < whole.payload.size()) header.flags &= ~(TcpHeader::fin | TcpHeader::psh);
        network_.send_frame(*this,
                            tcp_frame(whole.ethernet.destination, whole.ethernet.source,
                                      {whole.flow().remote, whole.flow().local}, header, part));
    }
}

void Box::send_sync(const Endpoint& to, Bytes datagram, size_t /*datagram_size*/) {
    network_.send_sync(*this, address_.port, to, datagram);
}

void Box::log(std::string_view message) {
    if (!network_.trace) return;
    fmt::print("{}", stamped(network_.now(), fmt::format("{}: {}", address_.to_string(), message)));
}

BalancerBox::BalancerBox(Network& network, const trods::Settings& settings, const trods::Pool& pool)
    : Box(network, settings.balancer),
      balancer(settings.service, settings.balancer, pool, 1, *this, network.now()) {}

void BalancerBox::run(Time now) {
    for (const Arrival& arrival : std::exchange(inbox, {})) {
        const Bytes bytes = arrival.frame.data.bytes();
        if (arrival.link == Link::sync) {
            balancer.receive_datagram(Slice::copy_of(bytes).writable(), now);
        } else {
            balancer.receive_frame({Slice::copy_of(bytes), arrival.frame.offload}, now);
        }
    }
    balancer.poll(now);
}

ServerBox::ServerBox(Network& network, Random& random, Ledger& ledger, FakeMemcached& memcached,
                     const trods::Settings& settings)
    : Box(network, settings.listen),
      site(network, random, ledger, {settings.inside, settings.service.port}),
      random_(random),
      memcached_(memcached),
      settings_(settings) {}

void ServerBox::power_on() {
    inbox.clear();
    site.boot();
    server_ =
        std::make_unique<trods::Server>(settings_, random_.next(), *this, site, network_.now());
    server_->set_objects(trods::ObjectTable::parse(site.object_table()));
}

void ServerBox::power_off() {
    server_.reset();
    line_.reset();
    site.power_off();
    connect_at_ = {};
}

uint64_t ServerBox::reading(std::string_view name) const {
    const auto& all = trods::Server::readings();
    const auto found = std::ranges::find(all, name, &Reading<trods::Server>::name);
    return server_ ? std::stoull(all.at(found - all.begin()).read(*server_)) : 0;
}

Time ServerBox::deadline() const {
    if (!server_) return never;
    return site.has_output() || (line_ && !line_->replies.empty()) ? Time()
                                                                   : server_->next_deadline();
}

void ServerBox::run(Time now) {
    const std::vector<Arrival> arrivals = std::exchange(inbox, {});
    if (!server_) return;
    const auto read_datagrams = [&] {
        for (const Arrival& arrival : arrivals) {
            if (arrival.link != Link::sync) continue;
            server_->receive_datagram(Slice::copy_of(arrival.frame.data.bytes()).writable());
        }
    };
    // Its sockets are read in no certain order.
    const bool datagrams_first = random_.percent(50);
    server_->begin(now, now.time_since_epoch() + wall_offset);
    if (datagrams_first) read_datagrams();
    trods::Memcached& client = server_->memcached();
    tend_memcached(client, now);
    for (const Arrival& arrival : arrivals) {
        if (arrival.link == Link::data) server_->receive_frame(arrival.frame);
    }
    for (const Frame& frame : site.take_output()) server_->receive_from_kernel(frame.data);
    if (!datagrams_first) read_datagrams();
    server_->finish();
    if (std::string commands = std::exchange(client.output(now), {}); line_ && !commands.empty())
        memcached_.submit(line_, std::move(commands), now + random_.between(50us, 1ms));
}

void ServerBox::tend_memcached(trods::Memcached& client, Time now) {
    const std::string replies = line_ ? std::exchange(line_->replies, {}) : "";
    if (!replies.empty() && !client.receive(replies, now))
        throw std::logic_error("a sound reply was refused");
    if (line_ && now >= client.deadline()) {
        line_.reset();
        client.disconnected();
    }
    if (line_ || now < connect_at_ || !settings_.uses_memcached()) return;
    connect_at_ = now + 500ms;
    line_ = std::make_shared<FakeMemcached::Line>();
    client.connected(now);
}

Farm::Farm(const Setup& setup)
    : random(setup.seed),
      balancer(network, settings_for(setup, 0), pool_for(setup)),
      browser(network, random, ledger, settings_for(setup, 0).service.endpoint(),
              host_at(1).address, without_offload(setup.client)) {
    for (uint32_t index = 0; index < server_count; ++index) {
        servers.emplace_back(network, random, ledger, memcached, settings_for(setup, index))
            .site.setup.name_length = 1 + 70 * index;
    }
}

void Farm::start() {
    for (ServerBox& server : servers) server.power_on();
    run_for(200ms);
}

void Farm::run_for(Duration time) {
    run_until([] { return false; }, time);
}

bool Farm::run_until(const std::function<bool()>& condition, Duration limit) {
    for (const Time end = network.now() + limit; !condition(); browser.read(network.now())) {
        if (!network.step(end)) return false;
    }
    return true;
}

std::string Farm::judge(Duration limit) {
    if (run_until([&] { return browser.is_done() || !browser.wrong().empty(); }, limit))
        return browser.wrong();
    return browser.first_unfinished() + " hangs";
}

ServerBox& Farm::busy_server() {
    for (ServerBox& server : servers) {
        if (server.reading("connections") > 0) return server;
    }
    throw std::logic_error("no server has a connection");
}

uint64_t Farm::total(std::string_view reading) const {
    uint64_t sum = 0;
    for (const ServerBox& server : servers) sum += server.reading(reading);
    return sum;
}

}  // namespace pawl::sim::web
