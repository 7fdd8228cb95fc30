#pragma once

#include <click/config.h>

#include <click/element.hh>
#include <mutex>

#include "elements/common/durable_file.hh"
#include "elements/common/metric_source.hh"
#include "elements/common/sync_socket.hh"
#include "lib/hatcp/witness.hh"

CLICK_DECLS

/*
=c

HATCPWitness(LISTEN, KEYFILE, STATE)

=s pawl

decides which side of a partition may serve

=d

Grants each epoch of an HATCP group to one node only, and only to one that holds all that the group
has sent. The nodes name it in their WITNESS. It carries no traffic, and serves every group that has
its key. Run it on a machine that is not one of the nodes.

It waits for the disk at each grant, so give it a process or a thread of its own.

=over 8

=item LISTEN

An address of this host, and a UDP port.

=item KEYFILE

A file of 64 hex digits, with the nodes' key.

=item STATE

The file that keeps the grants, in a directory that the process can write. It is made at the first
start, with STATE.lock beside it. A file that is damaged or holds something else is an error, and is
left as it is.

=back

=h role read-only

C<witness>.

=h degraded read-only

Whether its last write of STATE failed. It grants no epoch until one succeeds.

=h status read-only

The number of C<records> and the counters C<grants>, C<refusals>, C<rejected> and C<save_failures>,
in JSON. Each is also a handler of its own.

=h metrics read-only

The same for Prometheus.

=e

  ha :: HATCPWitness(10.78.0.250:7700, /etc/pawl/key, /var/lib/pawl/witness.state);

=a HATCP
*/
class HATCPWitness final : public Element, public MetricSource {
  public:
    const char* class_name() const override { return "HATCPWitness"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage stage) override;

    void selected(int fd, int mask) override;
    void report(pawl::Exposition& out) override;

  private:
    void start();
    bool save(pawl::Bytes state);

    pawl::Endpoint listen_;
    String key_file_;
    String state_path_;

    std::optional<pawl::SyncSocket> socket_;
    std::optional<pawl::DurableFile> state_;
    std::string save_failure_;  // Empty if the last save worked.

    std::mutex mutex_;  // Handlers and metrics may come from another thread.
    std::optional<pawl::hatcp::Witness> witness_;
};

CLICK_ENDDECLS
