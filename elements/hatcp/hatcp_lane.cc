#include <click/config.h>

#include "elements/hatcp/hatcp_lane.hh"

#include <click/router.hh>

#include "elements/common/element_clock.hh"
#include "elements/common/frame_packet.hh"
#include "lib/cluster/member.hh"

CLICK_DECLS

namespace {

// Click ties a timer or a descriptor to the thread that is its element's home at that moment.
class TemporaryHome {
  public:
    TemporaryHome(Element* element, int thread)
        : element_(element), home_(element->router()->home_thread_id(element)) {
        element_->router()->set_home_thread_id(element_, thread);
    }
    TemporaryHome(const TemporaryHome&) = delete;
    TemporaryHome& operator=(const TemporaryHome&) = delete;
    ~TemporaryHome() { element_->router()->set_home_thread_id(element_, home_); }

  private:
    Element* element_;
    int home_;
};

}  // namespace

HATCPLane::HATCPLane(PawlElement* owner, unsigned index, int thread)
    : owner_(owner), index_(index), thread_(thread), task_(owner) {
    const TemporaryHome home(owner_, thread_);
    task_.initialize(owner_, true);
    timer_.initialize(owner_);
}

HATCPLane::~HATCPLane() {
    const TemporaryHome home(owner_, thread_);
    if (socket_) owner_->remove_select(fd(), Element::SELECT_READ);
}

void HATCPLane::listen(pawl::Endpoint sync) {
    sync.port += index_;
    socket_.emplace(sync);
    const TemporaryHome home(owner_, thread_);
    if (owner_->add_select(fd(), Element::SELECT_READ) < 0) {
        throw std::runtime_error("cannot watch the socket on " + sync.to_string());
    }
}

void HATCPLane::enqueue(pawl::PacketList& packets) {
    {
        const std::lock_guard lock(input_mutex_);
        while (!packets.empty() && input_.size() < max_input) input_.append(packets.pop_front());
    }
    wake();
}

template <class Node>
void HATCPLane::receive_sync(Node& node) {
    if (!socket_) return;
    socket_->receive([&, now = steady_now()](pawl::MutableBytes datagram, const pawl::Endpoint&) {
        node.receive_sync(index_, datagram, now);
    });
}

template <class Node>
void HATCPLane::advance(Node& node) {
    pawl::PacketList input;
    {
        const std::lock_guard lock(input_mutex_);
        input.append_all(input_);
    }
    // A frame becomes a Slice only here, on the thread that will count its references.
    const pawl::Time now = steady_now();
    while (Packet* packet = input.pop_front()) {
        // The fast path rewrites frames in place.
        if (Packet* own = packet->uniqueify()) node.receive_frame(index_, into_frame(own), now);
    }
    node.poll(index_, now);

    // Work that is due now waits for the timer too, which gives the sockets their turn.
    timer_.wake_by(node.next_deadline(index_));
}

template void HATCPLane::receive_sync(pawl::hatcp::Node&);
template void HATCPLane::receive_sync(pawl::cluster::Member&);
template void HATCPLane::advance(pawl::hatcp::Node&);
template void HATCPLane::advance(pawl::cluster::Member&);

void HATCPLane::send_sync(const pawl::Endpoint& to, pawl::Bytes datagrams,
                          size_t datagram_size) const {
    if (socket_) socket_->send(to, datagrams, datagram_size);
}

CLICK_ENDDECLS
