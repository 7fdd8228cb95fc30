#pragma once

#include <array>
#include <deque>
#include <optional>

#include "elements/common/batch_element.hh"
#include "elements/common/ether_address_owner.hh"
#include "elements/common/frame_buffer.hh"
#include "elements/common/handler_counter.hh"
#include "elements/common/metric_source.hh"
#include "elements/common/packet_socket.hh"
#include "elements/common/queue_poller.hh"

CLICK_DECLS

/*
=c

PawlFromDevice(DEVNAME [, I<keywords> PROMISC, BURST, CLAIM])

=s netdevices

reads frames, offloaded ones included, from a Linux interface or a DPDK port

=d

Pushes out the Ethernet frames that arrive on the interface DEVNAME, whose offloads can stay on.
The host's kernel sees the frames as well. Frames that the host sends are left out.

A frame may be up to 64 KiB long and stand for many packets (GSO, GRO), and its transport checksum
may be unfinished. Annotation bytes 40-47 say so, for PawlToDevice and Pawl's other elements.
A VLAN tag that Linux took off is put back. The MAC header, packet type and timestamp are set.

DEVNAME may instead be C<af_xdp:eth0>, C<af_packet:eth0>, C<memif:PATH> or C<dpdk:PORT>, with
options such as C<+queues=4>. The element then polls all the port's queues, each on the next thread
from its own. docs/dpdk.md has the options.

Needs CAP_NET_RAW. Keyword arguments are:

=over 8

=item PROMISC

Boolean. Keep the interface in promiscuous mode while running. Default is false.

=item BURST

Integer from 1 to 64. The most frames to read at once. Default is 32.

=item CLAIM

An element with an Ethernet address of its own, such as HATCP. The interface also receives frames
for that address and for the element's IPv6 groups, until the process ends. For an HATCP on a VLAN,
or an FTCGateway that is a bump in the wire, it receives all frames.

=back

=h count read-only

Frames pushed out.

=h byte_count read-only

Bytes in those frames.

=h gso_count read-only

Those frames that stand for several packets.

=h drops read-only

Frames dropped for being too long, for an unknown kind of offload, or for lack of memory.

=h kernel_drops read-only

Frames that Linux or the DPDK port dropped because they were not read in time.

=h copies read-only

On a DPDK port: frames that were copied, because they came in pieces or buffers were scarce.

=h link_downs read-only

Times that the interface was set down, or found down at the start.

=a PawlToDevice, FromDevice
*/
class PawlFromDevice final : public PawlElement, public MetricSource {
  public:
    const char* class_name() const override { return "PawlFromDevice"; }
    const char* port_count() const override { return PORTS_0_1; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void report(pawl::Exposition& out) override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage) override;

    void selected(int fd, int mask) override;

    bool claims_for(const EtherAddressOwner* owner) const { return claimant_ == owner; }
    // Null until it has been initialized, and on a DPDK port.
    const pawl::PacketSocket* socket() const { return socket_ ? &*socket_ : nullptr; }

  private:
    static constexpr int max_burst = pawl::PacketSocket::max_batch;

    void open_socket();
    void open_port();
    bool read_queue(unsigned queue);
    void count_kernel_drops();

    bool refill(size_t slot);
    Packet* take_packet(size_t slot);
    Packet* hand_over_buffer(size_t slot);
    static String read_kernel_drops(Element* element, void*);

    pawl::DeviceName device_;
    bool promiscuous_ = false;
    int burst_ = 32;
    const EtherAddressOwner* claimant_ = nullptr;

    std::optional<pawl::PacketSocket> socket_;
    std::array<pawl::FrameBuffer::Pointer, max_burst> buffers_;
    std::array<pawl::PacketSocket::Incoming, max_burst> slots_;  // Each reads into its buffer.

    std::shared_ptr<pawl::DpdkPort> port_;
    std::deque<QueuePoller> pollers_;
    pawl::MacAddress port_address_{};
    bool coalesces_ = false;
    std::atomic<uint64_t> missed_by_port_ = 0;

    pawl::HandlerCounter count_, byte_count_, gso_count_, drops_, kernel_drops_, link_downs_,
        copies_;
};

CLICK_ENDDECLS
