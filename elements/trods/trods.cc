#include <click/config.h>

#include "elements/trods/trods.hh"

#include <fmt/core.h>
#include <net/if.h>

#include <click/error.hh>
#include <filesystem>
#include <sstream>

#include "elements/common/device.hh"
#include "elements/common/element_clock.hh"
#include "elements/common/frame_packet.hh"
#include "elements/common/host_facts.hh"
#include "elements/common/pawl_args.hh"
#include "elements/common/user_file.hh"

CLICK_DECLS

using namespace std::chrono_literals;
using pawl::trods::Server;

namespace {

constexpr size_t tap_frames_at_once = 64;
constexpr uint32_t largest_mtu = 9000;
// An initial sequence number is recognised for no longer.
constexpr pawl::Duration longest_window = 8min;

}  // namespace

int TRODS::configure(Vector<String>& conf, ErrorHandler* errh) {
    pawl::IpAddress gateway;
    String private_paths;
    if (configure_service(conf, errh) < 0 ||
        Args(conf, this, errh)
                .read_m("DEV", device_)
                .read_m("BALANCER", AddressArg(), settings_.balancer)
                .read("GATEWAY", AddressArg(), gateway)
                .read("STORE", ChoiceArg{"hybrid, ts, kv, none"}, settings_.storage)
                .read("MEMCACHED", AddressListArg(), memcached_)
                .read("STORE_TIMEOUT", DurationArg(), settings_.store_timeout)
                .read("OBJECTS", StringArg(), objects_file_)
                .read("PRIVATE", StringArg(), private_paths)
                .read("WINDOW", DurationArg(), settings_.window)
                .read("TAP", tap_name_)
                .read("INSIDE", AddressArg(), settings_.inside)
                .read("MAX_CONNECTIONS", settings_.max_connections)
                .read("MAX_RECOVERIES", settings_.max_recoveries)
                .complete() < 0) {
        return -1;
    }
    if (!gateway.is_unspecified()) settings_.gateway = gateway;
    std::istringstream words{std::string(view_of(private_paths))};
    for (std::string path; words >> path;) {
        if (!path.starts_with('/')) return errh->error("PRIVATE takes paths that start with /");
        settings_.private_paths.push_back(pawl::http::percent_decoded(path));
    }
    return check_settings(errh);
}

int TRODS::check_settings(ErrorHandler* errh) const {
    if (check_neighbour("BALANCER", settings_.balancer, errh) < 0) return -1;
    if (settings_.gateway && !service_.address.contains(*settings_.gateway)) {
        return errh->error("GATEWAY must be another host on VIP's network");
    }
    if (settings_.uses_memcached() && memcached_.size() != 1) {
        return errh->error("MEMCACHED must be one ADDRESS:PORT, unless STORE is ts");
    }
    if (settings_.uses_timestamps() && objects_file_.empty()) {
        return errh->error("OBJECTS is required unless STORE is kv: make it with pawl-objects");
    }
    if (settings_.window > longest_window) return errh->error("WINDOW must be at most 8 minutes");
    if (settings_.store_timeout < 1ms) return errh->error("STORE_TIMEOUT must be at least 1ms");
    if (tap_name_.empty() || tap_name_.length() >= IFNAMSIZ)
        return errh->error("TAP must have 1 to 15 characters");
    if (!settings_.inside.is_v4() || !settings_.inside.is_unicast() ||
        service_.address.contains(settings_.inside)) {
        return errh->error("INSIDE must be a unicast IPv4 address outside VIP's network");
    }
    return settings_.max_connections > 0 ? 0 : errh->error("MAX_CONNECTIONS must be at least 1");
}

pawl::trods::ObjectTable TRODS::read_objects() const {
    if (objects_file_.empty()) return {};
    constexpr size_t max_table_file = 512 << 20;
    const std::string path(view_of(objects_file_));
    try {
        // A reload reads it again, and must not wait on a pipe while packets do.
        std::error_code ignored;
        if (std::filesystem::is_other(path, ignored)) {
            throw std::runtime_error("it is not a regular file");
        }
        return pawl::trods::ObjectTable::parse(pawl::read_text_file(path, max_table_file));
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(
            fmt::format("OBJECTS: cannot read the file {}: {}", path, error.what()));
    } catch (const std::invalid_argument& error) {
        throw std::runtime_error(fmt::format("{}:{}", path, error.what()));
    }
}

void TRODS::start() {
    pawl::trods::ObjectTable objects = read_objects();
    const pawl::Device device(device_.c_str());
    settings_.service = service_;
    settings_.listen = listen_;
    settings_.mac = device.ether_address();
    settings_.mtu = std::min(device.mtu(), largest_mtu);
    pawl::ServerTap& tap =
        inside_.emplace(tap_name_.c_str(), settings_.inside, settings_.mtu).tap();
    if (!device.interface().empty())
        blackhole_.emplace(service_.address.address, device.interface());
    add_select(tap.fd(), SELECT_READ);

    pawl::trods::Host& host = *this;
    Server& server = server_.emplace(settings_, pawl::new_incarnation(), host, tap, steady_now());
    server.set_objects(std::move(objects));
    if (!settings_.uses_memcached()) return;
    store_.emplace(memcached_[0], server.memcached(), [this](int fd, bool is_open) {
        is_open ? add_select(fd, SELECT_READ) : remove_select(fd, SELECT_READ);
    });
}

void TRODS::cleanup(CleanupStage stage) {
    TRODSElement::cleanup(stage);
    const std::lock_guard lock(mutex_);
    if (store_) store_->close();
    if (server_ && inside_) remove_select(inside_->tap().fd(), SELECT_READ);
    store_.reset();
    server_.reset();
    blackhole_.reset();
    inside_.reset();
}

pawl::Time TRODS::work(PacketList& frames, int fd) {
    if (!server_ || !socket_ || !inside_) return {};
    Server& server = *server_;
    const pawl::Time now = steady_now();
    server.begin(now, pawl::Duration(Timestamp::now().usecval()));
    if (fd == socket_->fd()) {
        socket_->receive([&](pawl::MutableBytes datagram, const pawl::Endpoint&) {
            server.receive_datagram(datagram);
        });
    }
    if (store_ && fd >= 0 && fd == store_->fd()) store_->receive(now);
    if (store_) store_->maintain(now);
    // The kernel answers a segment before the call that gives it returns.
    const bool has_news = !frames.empty() || fd == inside_->tap().fd();
    while (Packet* packet = frames.pop_front()) server.receive_frame(into_frame(packet));
    for (size_t count = 0; has_news && count < tap_frames_at_once; ++count) {
        const pawl::Slice frame = inside_->tap().receive();
        if (frame.empty()) break;
        server.receive_from_kernel(frame);
    }
    server.finish();
    if (store_) store_->send(now);
    return server.next_deadline();
}

void TRODS::report(pawl::Exposition& out) {
    const std::lock_guard lock(mutex_);
    if (server_) server_->report(out);
}

void TRODS::add_handlers() {
    add_reading_handlers(this, Server::readings(), [](const TRODS& self, const auto& reading) {
        const std::lock_guard lock(self.mutex_);
        return self.server_ ? reading.read(*self.server_) : "";
    });
    add_write_handler("reload", write_reload, 0);
    add_metrics_handlers(this);
}

int TRODS::write_reload(const String&, Element* element, void*, ErrorHandler* errh) {
    auto* self = static_cast<TRODS*>(element);
    try {
        pawl::trods::ObjectTable objects = self->read_objects();
        const std::lock_guard lock(self->mutex_);
        if (self->server_) self->server_->set_objects(std::move(objects));
    } catch (const std::runtime_error& failure) {
        return errh->error("%s", failure.what());
    }
    return 0;
}

CLICK_ENDDECLS
EXPORT_ELEMENT(TRODS)
