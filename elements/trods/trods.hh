#pragma once

#include <click/config.h>

#include "elements/common/blackhole_rule.hh"
#include "elements/trods/inside_link.hh"
#include "elements/trods/memcached_socket.hh"
#include "elements/trods/trods_element.hh"
#include "lib/trods/server.hh"

CLICK_DECLS

/*
=c

TRODS(I<keywords> DEV, VIP, LISTEN, BALANCER, KEYFILE [, PORT, STORE, MEMCACHED, OBJECTS, ...])

=s pawl

lets another server go on with an unmodified web server's downloads

=d

Stands between the frames that a TRODSBalancer sends to this host and the host's own kernel, where a
web server listens on PORT. It keeps what another server needs to finish each response in the
client's timestamps, or in memcached, and finishes the responses of servers that have failed.
Needs CAP_NET_ADMIN, for its tap and its routing rules. See docs/trods.md.

VIP, PORT and KEYFILE are as for TRODSBalancer.

=over 8

=item DEV, LISTEN

The interface on VIP's network, and this host's address there, with a UDP port.

=item BALANCER

The balancer's LISTEN.

=item GATEWAY

Needed for clients outside VIP's network.

=item STORE

C<hybrid> uses timestamps where they will do, and otherwise memcached. C<ts> uses another server in
memcached's place, and C<kv> uses memcached alone. C<none> only passes packets on, as a baseline.
The same on all servers. Default C<hybrid>.

=item MEMCACHED, STORE_TIMEOUT

Its address and port, and how long it may be silent before responses go on without it. Default
250ms.

=item OBJECTS

The table that pawl-objects has made of this host's document root. Only its objects can be in a
timestamp. Required for C<hybrid> and C<ts>.

=item PRIVATE

Prefixes of paths that are never in a timestamp, separated by spaces. Nor is a request with
C<Authorization>.

=item WINDOW

For so long after a change of the pool, the connections that it has moved here are taken over.
Other unknown connections are reset. At most 8 minutes. Default 60s.

=item TAP, INSIDE

The name of the tap, and the address that the web server has there. The next address is used too.
Defaults trods0 and 169.254.77.1.

=item MAX_CONNECTIONS, MAX_RECOVERIES

Integers. Past the first, half-open connections give way and then SYNs are dropped. Past the second,
segments of further unknown connections are dropped. Defaults 131072 and 16384.

=back

=h role read-only

C<server> while it is in the pool, and otherwise C<joining>.

=h protected read-only

False while memcached is down, or no other server is live.

=h degraded read-only

Whether it is in the pool, and not protected.

=h status read-only

The state and the counters, as JSON.

=h connections, registered, objects read-only

Its own connections, the records that it holds for others, and the table's size.

=h responses_ts, responses_kv, responses_peer, responses_unprotected read-only

Responses, by where their state went.

=h recovered_setup, recovered_download, recovered_finished read-only

Connections taken over before, during and after a response.

=h adopted read-only

Connections whose clients it has probed, on another server's word.

=h resumed_by_range, resumed_by_discarding read-only

How responses were fetched again.

=h objects_differed, recoveries_refused read-only

Connections reset because the object was another, or could not be recovered.

=h unexplained, recovery_drops, table_drops read-only

Unknown segments that no change of the pool explains, and drops at MAX_RECOVERIES and
MAX_CONNECTIONS.

=h server_failures, store_failures, messages_rejected read-only

The web server's hidden failures, memcached's, and datagrams that were not authentic.

=h reload write-only

Reads OBJECTS again. If that fails, the old table stays.

=e

  ha :: TRODS(DEV eth0, VIP 10.77.0.100/24, LISTEN 10.77.0.21:7500, BALANCER 10.77.0.1:7500,
              KEYFILE /etc/pawl/key, MEMCACHED 10.77.0.30:11211, OBJECTS /etc/pawl/objects);
  PawlFromDevice(eth0) -> ha -> PawlToDevice(eth0);

=a TRODSBalancer
*/
class TRODS final : public TRODSElement {
  public:
    const char* class_name() const override { return "TRODS"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void cleanup(CleanupStage stage) override;
    void report(pawl::Exposition& out) override;

  private:
    int check_settings(ErrorHandler* errh) const;
    void start() override;
    pawl::Time work(PacketList& frames, int fd) override;
    // Throws std::runtime_error.
    pawl::trods::ObjectTable read_objects() const;
    static int write_reload(const String&, Element* element, void*, ErrorHandler* errh);

    pawl::trods::Settings settings_;
    String device_;
    String tap_name_ = "trods0";
    String objects_file_;
    std::vector<pawl::Endpoint> memcached_;

    std::optional<pawl::InsideLink> inside_;
    std::optional<pawl::BlackholeRule> blackhole_;
    std::optional<pawl::trods::Server> server_;
    std::optional<pawl::MemcachedSocket> store_;
};

CLICK_ENDDECLS
