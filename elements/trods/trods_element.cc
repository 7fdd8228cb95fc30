#include <click/config.h>

#include "elements/trods/trods_element.hh"

#include <click/error.hh>
#include <click/router.hh>

#include "elements/common/element_messages.hh"
#include "elements/common/frame_packet.hh"
#include "elements/common/host_facts.hh"
#include "elements/common/pawl_args.hh"

CLICK_DECLS

int TRODSElement::configure_service(Vector<String>& conf, ErrorHandler* errh) {
    if (Args(this, errh)
            .bind(conf)
            .read_m("VIP", AddressArg(), service_.address)
            .read("PORT", service_.port)
            .read_m("LISTEN", AddressArg(), listen_)
            .read_m("KEYFILE", FilenameArg(), key_file_)
            .consume() < 0) {
        return -1;
    }
    const pawl::IpAddress& address = service_.address.address;
    if (!address.is_v4() || !address.is_unicast())
        return errh->error("VIP must be a unicast IPv4 address");
    if (service_.port == 0) return errh->error("PORT must be from 1 to 65535");
    return check_neighbour("LISTEN", listen_, errh);
}

int TRODSElement::check_neighbour(const char* keyword, const pawl::Endpoint& endpoint,
                                  ErrorHandler* errh) const {
    if (service_.address.contains(endpoint.address) &&
        endpoint.address != service_.address.address && endpoint.port != 0) {
        return 0;
    }
    return errh->error("%s must be a host's own address on VIP's network, with a port, unlike %s",
                       keyword, endpoint.to_string().c_str());
}

int TRODSElement::initialize(ErrorHandler* errh) {
    try {
        if (pawl::is_host_address(service_.address.address)) {
            throw std::runtime_error(
                "the host has VIP too, and its kernel would answer for it: remove it from the "
                "host");
        }
        service_.key = pawl::read_key_file(key_file_.c_str());
        add_select(socket_.emplace(listen_).fd(), SELECT_READ);
        start();
    } catch (const std::exception& failure) {
        return errh->error("%s", failure.what());
    }
    task_.initialize(this, true);
    timer_.initialize(this);
    is_running_ = true;
    return 0;
}

void TRODSElement::cleanup(CleanupStage) {
    is_running_ = false;
    if (socket_) remove_select(socket_->fd(), SELECT_READ);
    socket_.reset();
}

void TRODSElement::push_packets(int, PacketList& packets) {
    run(packets, -1);
}

void TRODSElement::selected(int fd, int) {
    PacketList none;
    run(none, fd);
}

bool TRODSElement::run_task(Task*) {
    selected(-1, 0);
    return true;
}

void TRODSElement::run(PacketList& frames, int fd) {
    if (!is_running_) return;
    PacketList output;
    {
        const std::lock_guard lock(mutex_);
        timer_.wake_by(work(frames, fd));
        output.append_all(output_);
    }
    emit(0, output);
}

void TRODSElement::send_frame(pawl::Frame frame) {
    if (Packet* packet = into_packet(std::move(frame))) output_.append(packet);
}

void TRODSElement::send_sync(const pawl::Endpoint& to, pawl::Bytes datagrams,
                             size_t datagram_size) {
    if (socket_) socket_->send(to, datagrams, datagram_size);
}

void TRODSElement::log(std::string_view message) {
    log_from(this, message);
}

CLICK_ENDDECLS
