#include <click/config.h>

#include "elements/trods/trods_balancer.hh"

#include <click/error.hh>

#include "elements/common/element_clock.hh"
#include "elements/common/frame_packet.hh"
#include "elements/common/host_facts.hh"
#include "elements/common/pawl_args.hh"

CLICK_DECLS

using pawl::trods::Balancer;

void* TRODSBalancer::cast(const char* type) {
    if (std::strcmp(type, "EtherAddressOwner") == 0) return static_cast<EtherAddressOwner*>(this);
    return TRODSElement::cast(type);
}

int TRODSBalancer::configure(Vector<String>& conf, ErrorHandler* errh) {
    if (configure_service(conf, errh) < 0 ||
        Args(conf, this, errh)
                .read_m("SERVERS", AddressListArg(), pool_.servers)
                .read("HASH", ChoiceArg{"consistent, modulo"}, pool_.hashing)
                .read("TIMEOUT", DurationArg(), pool_.timeout)
                .complete() < 0) {
        return -1;
    }
    const auto& servers = pool_.servers;
    if (servers.empty() || servers.size() > pawl::trods::Pool::max_servers) {
        return errh->error("SERVERS takes 1 to %d addresses", int{pawl::trods::Pool::max_servers});
    }
    for (const pawl::Endpoint& server : servers) {
        if (check_neighbour("SERVERS", server, errh) < 0) return -1;
        if (std::ranges::count(servers, server.address, &pawl::Endpoint::address) > 1 ||
            server.address == listen_.address) {
            return errh->error("SERVERS and LISTEN name the host %s twice",
                               server.address.to_string().c_str());
        }
    }
    return pool_.is_sound() ? 0 : errh->error("TIMEOUT must be from 1ms to 60s");
}

std::array<uint8_t, 6> TRODSBalancer::owned_ether_address() const {
    return pawl::InterfaceConfig::virtual_mac(service_.address.address);
}

void TRODSBalancer::start() {
    pawl::trods::Host& host = *this;
    balancer_.emplace(service_, listen_, pool_, pawl::new_incarnation(), host, steady_now());
}

pawl::Time TRODSBalancer::work(PacketList& frames, int fd) {
    if (!balancer_ || !socket_) return {};
    const pawl::Time now = steady_now();
    if (fd >= 0) {
        socket_->receive([&](pawl::MutableBytes datagram, const pawl::Endpoint&) {
            balancer_->receive_datagram(datagram, now);
        });
    }
    // First, so that the servers hear of a change before they get the frames that it moves.
    balancer_->poll(now);
    while (Packet* packet = frames.pop_front()) {
        if (Packet* own = packet->uniqueify()) balancer_->receive_frame(into_frame(own), now);
    }
    return balancer_->next_deadline();
}

void TRODSBalancer::report(pawl::Exposition& out) {
    const std::lock_guard lock(mutex_);
    if (balancer_) balancer_->report(out);
}

void TRODSBalancer::add_handlers() {
    add_reading_handlers(this, Balancer::readings(),
                         [](const TRODSBalancer& self, const auto& reading) {
                             const std::lock_guard lock(self.mutex_);
                             return self.balancer_ ? reading.read(*self.balancer_) : "";
                         });
    set_handler("owner", Handler::f_read | Handler::f_read_param, read_owner);
    add_metrics_handlers(this);
}

int TRODSBalancer::read_owner(int, String& text, Element* element, const Handler*,
                              ErrorHandler* errh) {
    const auto* self = static_cast<TRODSBalancer*>(element);
    const auto client = pawl::Endpoint::parse(view_of(cp_uncomment(text)));
    if (!client) return errh->error("expected a client's ADDRESS:PORT");
    const std::lock_guard lock(self->mutex_);
    const auto owner = self->balancer_ ? self->balancer_->pool().owner(*client) : std::nullopt;
    if (!owner) return errh->error("no server is in the pool");
    text = click_string(owner->to_string());
    return 0;
}

CLICK_ENDDECLS
EXPORT_ELEMENT(TRODSBalancer)
