#pragma once

#include <click/config.h>

#include <click/task.hh>
#include <mutex>
#include <optional>

#include "elements/common/batch_element.hh"
#include "elements/common/dpdk_port.hh"
#include "elements/common/handler_counter.hh"
#include "elements/common/metric_source.hh"
#include "elements/common/packet_socket.hh"

CLICK_DECLS

/*
=c

PawlToDevice(DEVNAME)

=s netdevices

sends frames, offloaded ones included, on a Linux interface or a DPDK port

=d

Sends the Ethernet frames pushed to it on the interface DEVNAME, in order, many to a system call.
It needs no Queue, and any thread may push to it. DEVNAME may name a DPDK port, as for
PawlFromDevice.

If annotation bytes 40-47 ask for segmentation or a checksum, as PawlFromDevice's may, the device
does that work, or software does it for a device that cannot.

It never waits: frames that meet a full device or a link that is down are dropped.

Needs CAP_NET_RAW.

=h count read-only

Frames that the device accepted.

=h byte_count read-only

Bytes in those frames.

=h gso_count read-only

Those frames that stand for several packets.

=h drops read-only

Frames that were refused: the device was full or down, or the frame was malformed or too long.

=h last_error read-only

Why the latest of those was refused. Empty if none was.

=h copies read-only

On a DPDK port: frames that were copied, because they were not in a buffer of DPDK's.

=h tso_count read-only

On a DPDK port: frames that were left for the device to cut.

=h offloads read-only

On a DPDK port: C<none>, C<checksum> or C<checksum segmentation>, for what the device does itself.

=a PawlFromDevice, ToDevice
*/
class PawlToDevice final : public PawlElement, public MetricSource {
  public:
    const char* class_name() const override { return "PawlToDevice"; }
    const char* port_count() const override { return PORTS_1_0; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void report(pawl::Exposition& out) override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage) override;

    void push_packets(int port, PacketList& packets) override;
#if !HAVE_BATCH
    bool run_task(Task*) override;
#endif

  private:
    using Frames = std::span<const pawl::PacketSocket::Outgoing>;

    void send_packets(PacketList& packets);
    void send_on_port(PacketList& packets);
    void send_frames(Frames frames);
    void count_sent(Frames frames);
    static String read_last_error(Element* element, void*);
    static String read_offloads(Element* element, void*);

    pawl::DeviceName device_;
    std::shared_ptr<pawl::DpdkPort> port_;
    std::optional<pawl::PacketSocket> socket_;

#if !HAVE_BATCH
    // Packets come one at a time, so they gather here until the task runs or a batch is full.
    std::mutex gathered_mutex_;
    PacketList gathered_;
    Task flush_task_{this};
#endif

    pawl::HandlerCounter count_, byte_count_, gso_count_, drops_, copies_, tso_count_;
    std::atomic<int> last_error_ = 0;
};

CLICK_ENDDECLS
