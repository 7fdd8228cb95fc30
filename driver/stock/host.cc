#include "driver/stock/host.hh"

#include <click/router.hh>
#include <net/if.h>

#include <system_error>

#include "driver/stock/support/headers.hh"

namespace pawl::stock {

int FromHost::configure(Vector<String>& conf, ErrorHandler* errh) {
    if (Args(conf, this, errh)
            .read_mp("DEVNAME", settings_.name)
            .read_p("DST", IPPrefixArg(), settings_.address, settings_.mask)
            .read("GATEWAY", settings_.gateway)
            .read("ETHER", settings_.ether)
            .read("HEADROOM", BoundedIntArg(0, 8192), headroom_)
            .read("MTU", BoundedIntArg(ETH_HLEN, 65535 + ETH_HLEN), mtu_)
            .complete() < 0) {
        return -1;
    }
    if (!settings_.name || settings_.name.length() >= IFNAMSIZ) {
        return errh->error("DEVNAME must have 1 to %d characters", IFNAMSIZ - 1);
    }
    if (!settings_.gateway.empty() &&
        !settings_.gateway.matches_prefix(settings_.address, settings_.mask)) {
        return errh->error("GATEWAY is outside the network of DST");
    }
    return 0;
}

void FromHost::add_handlers() {
    expose("dev_name", settings_.name);
    on_read("signal", [this] { return String(room_.active()); });
}

int FromHost::initialize(ErrorHandler* errh) {
    try {
        tap_ = open_tap(settings_);
    } catch (const std::system_error& failure) {
        return errh->error("%s: %s", settings_.name.c_str(), failure.what());
    }
    resume_task_.initialize(this, false);
    room_ = Notifier::downstream_full_signal(this, 0, &resume_task_);
    return add_select(fd(), SELECT_READ);
}

void FromHost::cleanup(CleanupStage /*stage*/) {
    if (tap_) remove_select(fd(), SELECT_READ);
}

void FromHost::selected(int fd, int /*mask*/) {
    WritablePacket* packet = Packet::make(headroom_, nullptr, mtu_, 0);
    if (!packet) return;
    const ssize_t length = read(fd, packet->data(), mtu_);
    if (length < 0) {
        if (errno != EAGAIN && errno != EINTR) {  // Someone has deleted the device.
            click_chatter("%p{element}: %s: %s", this, settings_.name.c_str(),
                          std::strerror(errno));
            remove_select(fd, SELECT_READ);
        }
        packet->kill();
        return;
    }
    if (length < mtu_) packet->take(mtu_ - length);
    packet->set_mac_header(packet->data());
    if (const Bytes datagram = skip(data_of(packet), ETH_HLEN); IPHeader(datagram).complete()) {
        mark_ip_header(packet, datagram);
    }
    packet->timestamp_anno().assign_now();
    output_push(0, packet);
    if (!room_) remove_select(fd, SELECT_READ);
}

bool FromHost::run_task(Task* /*task*/) {
    return room_ && add_select(fd(), SELECT_READ) >= 0;
}

int ToHost::configure(Vector<String>& conf, ErrorHandler* errh) {
    if (Args(conf, this, errh).read_mp("DEVNAME", device_name_).complete() < 0) return -1;
    for (const Element* element : router()->elements()) {
        const auto* reader = dynamic_cast<const FromHost*>(element);
        if (reader && reader->device_name() == device_name_) owner_ = reader;
    }
    return owner_ ? 0 : errh->error("no FromHost creates %<%s%>", device_name_.c_str());
}

void ToHost::add_handlers() {
    expose("dev_name", device_name_);
    expose("drops", drops_);
}

void ToHost::push(int /*port*/, Packet* packet) {
    if (write(owner_->fd(), packet->data(), packet->length()) < 0 && drops_.add() == 0) {
        click_chatter("%p{element}: %s: %s", this, device_name_.c_str(), std::strerror(errno));
    }
    packet->kill();
}

EXPORT_ELEMENT(FromHost)
EXPORT_ELEMENT(ToHost)

}  // namespace pawl::stock
