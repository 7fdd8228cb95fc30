#pragma once

#include <click/config.h>

#include <atomic>
#include <click/element.hh>
#include <click/timer.hh>

#include "elements/acceltcp/bpf_attachment.hh"
#include "elements/common/metric_source.hh"
#include "lib/acceltcp/totals.hh"

CLICK_DECLS

class HATCP;

/*
=c

AccelTCP(STACK [, OFFLOAD, I<keywords> HANDSHAKE, TEARDOWN, SPLICE, LAZY, MAX_SPLICES, ...])

=s pawl

offloads handshakes, closes and relayed connections from a TCP stack

=d

Stands in front of the HATCP element STACK, as AccelTCP's SmartNIC stands in front of its host. The
choices below hold for every listener of STACK that has no AccelListener. All but OFFLOAD and
MAX_RULES must be the same on all nodes, and so must whether OFFLOAD is C<off>.

=over 8

=item OFFLOAD

C<kernel> forwards spliced segments and answers SYNs in eBPF programs on the device. Those frames
pass no element. It needs a PawlFromDevice whose CLAIM is STACK. Where the programs cannot run, it
says why and goes on as C<element>, which does the same work inside STACK, ahead of its log. C<off>
offloads nothing. Default C<kernel>.

=item HANDSHAKE

Boolean. Answer SYNs with cookies, which cost no memory and no log entry. It does not apply to a
transparent listener. Default true.

=item TEARDOWN

Boolean. Finish closed connections without their control blocks. Default true.

=item SPLICE

Boolean. Join the two connections of a relay by translating their headers. Default true.

=item LAZY

Boolean. With HANDSHAKE, make no control block or session until the client has spoken, or has been
silent for a second. Default false.

=item MAX_SPLICES, MAX_LIGHT_FLOWS

Integers. Past so many splices, and so many lazy or closing connections, STACK does the work itself.
So it does past 64 MiB of unacknowledged replies in a shard. Defaults 524288 and 65536.

=item MAX_RULES

Integer. Past so many busy splices, the segments of further ones go through the log. Default 65536.

=back

=h mode read-only

C<kernel>, C<element> or C<off>: what is in use.

=h cookies_accepted, cookies_rejected read-only

Offloaded handshakes, and ACKs for no connection whose cookie was forged or had expired.

=h lazy_connections, lazy_answers read-only

Connections that began without a control block, and that never needed one.

=h teardowns, teardown_retransmits read-only

Offloaded closes, and the segments that they sent again.

=h splices, splices_declined read-only

Sessions that were spliced, and whose options did not allow it.

=h splices_closed, splices_reset, splices_expired read-only

Splices, by how they ended.

=h spliced_bytes read-only

What the ended splices delivered. A takeover may lose multiples of 4 GiB.

=h logged_segments read-only

Spliced segments that went through the log.

=h stray_resets, stray_fins, stray_segments read-only

Inexact RSTs, and what was outside its window.

=h errors_translated read-only

ICMP errors passed on.

=h splice_overflows, light_flow_overflows read-only

Times that a full table left the work to the host stack.

=h kernel_segments_forwarded, segments_forwarded read-only

Spliced segments that the kernel, and the elements, forwarded outside the log. This node's own.

=h kernel_cookies_sent, cookies_sent read-only

SYNs that the kernel, and the elements, answered. This node's own.

=h kernel_failures read-only

Frames that the kernel could not rewrite. This node's own.

=h rules_installed, rule_overflows read-only

Times that a splice was given to the kernel or the elements, and that there was no room. This node's
own.

=h open_splices, rules, light_flows read-only

Splices, the rules of the busy ones, and lazy or closing connections, now.

=h in_kernel, fallen_back read-only

The first is 1 while the kernel does the work, and the second while OFFLOAD is C<kernel> and the
elements do.

=h metrics read-only

Every counter and gauge, for Prometheus. The counters that are not this node's own are replicated.

=e

  ha :: HATCP(DEV eth0, VIP 10.77.0.100/24);
  TCPProxy(ha, PORT 80, BACKEND 10.77.0.20:80);
  AccelTCP(ha, OFFLOAD kernel);
  PawlFromDevice(eth0, CLAIM ha) -> ha -> PawlToDevice(eth0);

=a AccelListener, AccelL7Proxy, HATCP
*/
class AccelTCP final : public Element, public MetricSource {
  public:
    const char* class_name() const override { return "AccelTCP"; }

    // After the functions have added their listeners, and the device has opened its socket.
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT + 1; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage stage) override;
    void run_timer(Timer* timer) override;
    void report(pawl::Exposition& out) override;

    // For AccelListener.
    HATCP* stack() const { return stack_; }
    bool is_off() const { return mode_ == Mode::off; }
    const pawl::acceltcp::Offloads& offloads() const { return offloads_; }
    int set_offloads(uint16_t port, pawl::acceltcp::Offloads offloads, ErrorHandler* errh);

  private:
    enum class Mode : uint8_t { kernel, element, off };

    std::shared_ptr<pawl::acceltcp::KernelPath> load_programs();
    void attach();
    void fall_back(std::string_view why);
    pawl::acceltcp::Totals totals() const;
    pawl::Metrics counters() const;
    pawl::Metrics gauges() const;
    static String read_mode(Element* element, void*);

    HATCP* stack_ = nullptr;
    pawl::acceltcp::Offloads offloads_{true, true, true};
    std::atomic<Mode> mode_ = Mode::off;
    bool wants_kernel_ = false;

    std::shared_ptr<pawl::BpfPrograms> programs_;
    std::optional<pawl::BpfAttachment> attachment_;
    Timer watchdog_{this};
    uint64_t last_hidden_ = 0;
    uint64_t last_taken_ = 0;
    uint64_t missed_ = 0;
};

CLICK_ENDDECLS
