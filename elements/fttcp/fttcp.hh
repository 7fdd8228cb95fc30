#pragma once

#include <click/config.h>

#include <click/element.hh>
#include <click/timer.hh>

#include "elements/common/metric_source.hh"
#include "elements/fttcp/log_file.hh"
#include "elements/fttcp/wrapped_server.hh"
#include "lib/fttcp/lane.hh"

CLICK_DECLS

class HATCP;

/*
=c

FTTCP(GROUP, COMMAND [, I<keywords> BACKUP, ACKS, RECORD, SNOOP, PREPARE, ASLR, LOG_DIR, ...])

=s pawl

runs an unmodified server, whose connections survive the death of its machine

=d

Starts COMMAND in namespaces of its own, where it has the virtual addresses of the HATCP element
GROUP and uses the kernel's TCP. The clients' bytes and all else that the server learns go into a
log, from which the peer's copy of the server follows it. GROUP supplies the device, the peer, the
roles and the epochs, and then runs no TCP or function of its own. It must have one shard and at
most one PEER. See docs/fttcp.md.

COMMAND, RECORD and ASLR must be the same on both nodes.

=over 8

=item COMMAND

The server and its arguments, split at spaces. Quotes group, and no shell is involved. The program
must be dynamically linked, and not setuid.

=item BACKUP

What this node does as the backup. A C<hot> one runs the server and replays the log as it comes. A
C<cold> one stores the log, and starts the server when it takes over. Default C<hot>.

=item ACKS

When clients are told that their bytes have arrived: C<eager> as soon as the backup has them.
C<delayed> also waits for the kernel's ACK, and C<lazy> sends only the kernel's newest. Default
C<eager>.

=item RECORD

C<calls> logs the server's calls too. C<packets> does not, which is enough for a server whose output
on a connection follows from that connection's input. C<none> wraps and protects nothing, as a
baseline. Default C<calls>.

=item SNOOP

C<reactive> keeps the segments that arrive during a recovery. C<permanent> also keeps those that a
mirroring switch has delivered just before. C<none> leaves them to be sent again. Default
C<reactive>.

=item PREPARE

A command that runs before each start of the server, and puts its files back as they were when the
log began. It is not wrapped.

=item ASLR

Boolean. False gives the server the same addresses on both nodes, which one needs whose output
depends on them, such as with OpenSSL. That takes a defence against exploits away. Default true.

=item LOG_DIR, LOG_MEMORY, LOG_LIMIT

Past LOG_MEMORY bytes, the log spills into a file in the directory LOG_DIR, which then holds the
clients' bytes and the server's secrets. Past LOG_LIMIT bytes it is no longer held: no new backup
can join, and a cold one drops out. Defaults /var/tmp, 64 MiB and 4 GiB.

=item MAX_CONNECTIONS

Integer. Past so many, closed and half-open connections give way, and then SYNs are dropped.
Default 262144.

=back

=h state read-only

C<standby>, C<replaying>, C<recovering>, C<live> or C<stopped>.

=h problem read-only

Why this node cannot be a backup. Empty if it can. The metric C<unfit> says whether there is one.

=h log_held read-only

Whether this node has the log from its start.

=h pid read-only

The process whose descendants the server's processes are, or 0.

=h signal write-only

Sends a signal, such as C<HUP>, to the primary's server. The backup's gets it through the log.

=h log_bytes, log_spilled_bytes read-only

The size of the log that it holds, and how much of that is on disk.

=h replay_lag_bytes read-only

How much of it a takeover would have to replay.

=h opened, spoofed read-only

Connections that its server has answered, and that were opened again from the log.

=h outputs_checked read-only

Segments of the primary's whose hash this node's output has matched.

=h acks_sent, keepalives_sent read-only

Empty segments to clients, and those with a closed window during a recovery.

=h frames_snooped read-only

Frames of an outage that were kept for after it.

=h table_drops read-only

SYNs dropped at MAX_CONNECTIONS.

=h beyond_log read-only

Connections reset because this node was stale when it took over.

=h server_crashes, outbound_refused read-only

The server's crashes, and its refused connections.

=h recovery_us read-only

How long the last takeover replayed.

=h metrics read-only

Every counter and gauge, for Prometheus.

=e

  ha :: HATCP(DEV eth0, VIP 10.77.0.100/24, SYNC 10.78.0.1:7400, PEER 10.78.0.2:7400,
              KEYFILE /etc/pawl/key);
  FTTCP(ha, COMMAND "/usr/sbin/nginx -c /etc/nginx/nginx.conf");
  PawlFromDevice(eth0, CLAIM ha) -> ha -> PawlToDevice(eth0);

=a HATCP
*/
class FTTCP final : public Element, public MetricSource {
  public:
    const char* class_name() const override { return "FTTCP"; }

    // After any element that would share GROUP, so as to refuse that.
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT + 2; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage stage) override;
    void selected(int fd, int mask) override;
    void run_timer(Timer* timer) override;
    void report(pawl::Exposition& out) override;

  private:
    std::unique_ptr<pawl::hatcp::Lane> make_lane(const pawl::hatcp::LaneSetting& setting);
    void watch(int fd, bool is_open);

    // In fttcp_handlers.cc.
    pawl::fttcp::Report lane_report() const;
    static String read_pid(Element* element, void*);
    static int write_signal(const String& text, Element* element, void*, ErrorHandler* errh);

    HATCP* group_ = nullptr;
    pawl::fttcp::Settings settings_;
    pawl::Launcher::Order order_;
    String log_directory_ = "/var/tmp";

    // The lane is GROUP's, which is cleaned up after this element and destroyed in any order.
    std::shared_ptr<pawl::WrappedServer> server_;
    pawl::fttcp::Lane* lane_ = nullptr;
    Timer end_watch_{this};
};

CLICK_ENDDECLS
