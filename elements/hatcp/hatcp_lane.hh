#pragma once

#include <click/config.h>

#include <click/task.hh>
#include <mutex>

#include "elements/common/batch_element.hh"
#include "elements/common/deadline_timer.hh"
#include "elements/common/sync_socket.hh"
#include "lib/base/time.hh"

CLICK_DECLS

// The input and output of one of a node's lanes. Its task and its socket call the owner's
// run_task() and selected() on the lane's thread, which alone uses the rest unless noted.
class HATCPLane {
  public:
    static constexpr size_t max_input = 4096;

    // These three are for the owner's initialize() and cleanup().
    HATCPLane(PawlElement* owner, unsigned index, int thread);
    ~HATCPLane();
    // `sync` is the first lane's address. Throws std::runtime_error.
    void listen(pawl::Endpoint sync);

    // Any thread may call these five.
    unsigned index() const { return index_; }
    int fd() const { return socket_ ? socket_->fd() : -1; }
    const Task* task() const { return &task_; }
    void wake() { task_.reschedule(); }
    // Leaves in the list what the queue has no room for.
    void enqueue(pawl::PacketList& packets);

    // For a hatcp::Node or a cluster::Member.
    template <class Node>
    void receive_sync(Node& node);
    // Gives the node the queued frames, polls it, and sets the timer.
    template <class Node>
    void advance(Node& node);

    void send_sync(const pawl::Endpoint& to, pawl::Bytes datagrams, size_t datagram_size) const;
    void add_output(Packet* packet) { output_.append(packet); }
    void emit() { owner_->emit(0, output_); }

  private:
    PawlElement* owner_;
    unsigned index_;
    int thread_;

    Task task_;
    DeadlineTimer timer_{&task_};
    std::optional<pawl::SyncSocket> socket_;

    std::mutex input_mutex_;
    pawl::PacketList input_;
    pawl::PacketList output_;
};

CLICK_ENDDECLS
