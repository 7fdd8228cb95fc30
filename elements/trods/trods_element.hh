#pragma once

#include <click/config.h>

#include <click/task.hh>
#include <mutex>

#include "elements/common/batch_element.hh"
#include "elements/common/deadline_timer.hh"
#include "elements/common/metric_source.hh"
#include "elements/common/sync_socket.hh"
#include "lib/trods/host.hh"
#include "lib/trods/settings.hh"

CLICK_DECLS

// What the balancer and the servers' element share: the keywords VIP, PORT, LISTEN and KEYFILE, the
// socket for their messages, and a timer. They work on one thread, and take a lock for handlers.
class TRODSElement : public PawlElement, public MetricSource, protected pawl::trods::Host {
  public:
    const char* port_count() const override { return PORTS_1_1; }
    const char* flow_code() const override { return "x/y"; }

    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage stage) override;
    void push_packets(int port, PacketList& packets) override;
    bool run_task(Task* task) override;

  protected:
    // Takes its keywords out of `conf`.
    int configure_service(Vector<String>& conf, ErrorHandler* errh);
    // Whether this is another host's IPv4 address on the service's network.
    int check_neighbour(const char* keyword, const pawl::Endpoint& endpoint,
                        ErrorHandler* errh) const;

    // Throws std::exception.
    virtual void start() = 0;
    // Takes the frames, does all else that is due, and returns the next deadline. `fd` is readable,
    // unless it is negative.
    virtual pawl::Time work(PacketList& frames, int fd) = 0;
    void selected(int fd, int mask) override;

    void send_frame(pawl::Frame frame) override;
    void send_sync(const pawl::Endpoint& to, pawl::Bytes datagrams, size_t datagram_size) override;
    void log(std::string_view message) override;

    pawl::trods::Service service_;
    pawl::Endpoint listen_;
    std::optional<pawl::SyncSocket> socket_;
    mutable std::mutex mutex_;

  private:
    void run(PacketList& frames, int fd);

    String key_file_;
    bool is_running_ = false;
    Task task_{this};
    DeadlineTimer timer_{&task_};
    PacketList output_;
};

CLICK_ENDDECLS
