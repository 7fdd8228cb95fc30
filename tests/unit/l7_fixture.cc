#include "tests/unit/l7_fixture.hh"

#include "lib/l7/stream.hh"

namespace pawl::l7 {
namespace {

using hatcp::Shard;

const Endpoint front{IpAddress::v4(0x0a000064), 80};
constexpr uint16_t listening_backends = 12;

class Puppet final : public hatcp::Session {
  public:
    Puppet(Peer& peer, std::optional<Socket> socket) : peer_(peer), socket_(socket) {}

    void run(Sockets& sockets) override {
        if (!socket_) socket_ = sockets.connect(front);
        const Socket socket = socket_.value();
        sockets.set_no_delay(socket, true);
        peer_.port = sockets.flow(socket).local.port;
        std::vector<uint8_t> bytes(peer_.is_deaf ? 0 : sockets.readable(socket));
        sockets.read(socket, bytes);
        peer_.heard.append(bytes.begin(), bytes.end());
        peer_.most_at_once = std::max(peer_.most_at_once, bytes.size());
        peer_.heard_end = sockets.at_end(socket);
        peer_.was_reset = sockets.has_failed(socket);
        if (peer_.aborts || peer_.was_reset) return sockets.abort(socket);
        if (flush(sockets, socket, peer_.unsent) && peer_.closes) sockets.shutdown(socket);
        sockets.wake_at(sockets.now() + 1us);
    }
    void save(Writer& /*out*/) const override {}

  private:
    Peer& peer_;
    std::optional<Socket> socket_;
};

class Puppeteer final : public hatcp::Function {
  public:
    Puppeteer(std::deque<Peer>& servers, std::deque<Peer>* clients)
        : servers_(servers), clients_(clients) {}

    std::unique_ptr<hatcp::Session> accept(Sockets& /*sockets*/, Socket socket) override {
        return std::make_unique<Puppet>(servers_.emplace_back(), socket);
    }
    std::unique_ptr<hatcp::Session> restore_session(Reader& /*in*/) override { return nullptr; }
    Time deadline() const override {
        return clients_ != nullptr && started_ < clients_->size() ? Time() : never;
    }
    void run(hatcp::Scheduler& scheduler) override {
        scheduler.spawn(std::make_unique<Puppet>(clients_->at(started_++), std::nullopt));
    }

  private:
    std::deque<Peer>& servers_;
    std::deque<Peer>* clients_;
    size_t started_ = 0;
};

hatcp::ShardConfig config_at(const IpAddress& address) {
    return {.interface = {.address = {address, 24}, .mac = InterfaceConfig::virtual_mac(address)}};
}

hatcp::ShardConfig config_for(const hatcp::Service& service) {
    hatcp::ShardConfig config = config_at(front.address);
    config.services = {service};
    return config;
}

std::unique_ptr<Shard> reloaded(const Shard& shard, const hatcp::ShardConfig& config) {
    Writer out;
    shard.save(out);
    return std::make_unique<Shard>(config, out.bytes());
}

std::vector<Slice> exchange_frames(Shard& shard, const hatcp::Entry& entry) {
    std::vector<Frame> output;
    shard.apply(entry, &output);
    std::vector<Slice> frames;
    frames.reserve(output.size());
    for (const Frame& frame : output) frames.push_back(frame.data);
    return frames;
}

}  // namespace

Endpoint backend(uint16_t number) {
    return {IpAddress::v4(0x0a000014), number};
}

Settings settings_for(std::vector<Endpoint> backends) {
    Settings settings;
    settings.routes = {{.members = std::move(backends)}};
    settings.check = Check::none;
    return settings;
}

Site::Site(const Settings& settings) : Site(Balancer::service(front.port, settings)) {}

Site::Site(const hatcp::Service& service)
    : balancer_(std::make_unique<Shard>(config_for(service), Secret())),
      replica_(std::make_unique<Shard>(config_for(service), Secret())) {
    hatcp::ShardConfig config = config_at(backend(1).address);
    for (uint16_t port = 1; port <= listening_backends; ++port) {
        config.services.push_back({port, "", [this, port] {
                                       return std::make_unique<Puppeteer>(
                                           servers, port == 1 ? &clients_ : nullptr);
                                   }});
    }
    outside_ = std::make_unique<Shard>(config, Secret());
}

Site::~Site() {
    EXPECT_EQ(balancer_->sessions().failures() + outside_->sessions().failures(), 0);
}

bool Site::step(Duration elapsed) {
    next_.time += elapsed;
    replica_->apply(next_, nullptr);
    const hatcp::Entry there{.time = next_.time, .frames = exchange_frames(*balancer_, next_)};
    if (balancer_->digest() != replica_->digest()) throw std::logic_error("the shards diverged");
    if (reloads) balancer_ = reloaded(*balancer_, balancer_->config());
    next_ = {.time = next_.time, .frames = exchange_frames(*outside_, there)};
    return !there.frames.empty() || !next_.frames.empty();
}

void Site::settle() {
    step(2ms);  // Past a tick of the timer that runs the peers.
    while (step(10us)) {
    }
}

void Site::pass(Duration duration) {
    for (const Time end = next_.time + duration; next_.time < end; settle()) {
        step(std::max(std::min(end, balancer_->next_deadline()) - next_.time, Duration(1ms)));
    }
}

Peer& Site::connect(std::string_view text) {
    say(clients_.emplace_back(), text);
    return clients_.back();
}

void Site::say(Peer& peer, std::string_view text) {
    peer.unsent += text;
    settle();
}

void Site::hang_up(Peer& peer) {
    peer.closes = true;
    settle();
}

void Site::change(const Change& change) {
    command(Balancer::command_for(change));
}

void Site::command(std::string text) {
    next_.commands = {{0, std::move(text)}};
    settle();
}

void Site::hand_over(const Settings& settings) {
    const hatcp::ShardConfig config = config_for(Balancer::service(front.port, settings));
    balancer_ = reloaded(*balancer_, config);
    replica_ = reloaded(*replica_, config);
}

Peer& Site::asked() {
    const auto has_heard = [](const Peer& peer) { return !peer.heard.empty(); };
    if (const auto count = std::ranges::count_if(servers, has_heard); count != 1) {
        throw std::logic_error(std::to_string(count) + " backend connections were asked");
    }
    return *std::ranges::find_if(servers, has_heard);
}

const Shared& Site::state() const {
    return static_cast<const Balancer&>(balancer_->sessions().function(0)).state();
}

}  // namespace pawl::l7
