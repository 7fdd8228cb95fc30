#pragma once

#include <click/config.h>

#include <click/element.hh>
#include <click/timer.hh>

#include "elements/common/handler_counter.hh"
#include "elements/common/metric_source.hh"
#include "elements/common/worker_pool.hh"
#include "lib/socks/server.hh"

CLICK_DECLS

class HATCP;

/*
=c

SOCKSProxy(STACK, PORT [, I<keywords> USERS, RULES, ...])

=s pawl

a SOCKS5 server

=d

Listens on PORT of the HATCP element STACK, and serves SOCKS5's CONNECT (RFC 1928) to IPv4
addresses, IPv6 addresses and names. Names are looked up with the resolver of the primary's host.
All keywords but LOOKUP_THREADS must be the same on every node, and so must the users.

=over 8

=item USERS

A file with a line NAME:PASSWORD for each user, which is read once. Clients must then log in
(RFC 1929). By default nobody logs in.

=item RULES

Where clients may connect, such as C<"deny to 10.0.0.0/8; allow port 443">. A rule is C<allow> or
C<deny>, and then C<all> or any of C<to NETWORK>, C<name NAME>, C<port FIRST[-LAST]>,
C<from NETWORK> and C<user NAME>. The first that matches decides, and if none does, the client is
denied. Default C<allow all>.

The group's own addresses, loopback and link-local addresses are allowed only by a rule whose C<to>
is that one address.

=item HANDSHAKE_TIMEOUT

Time for a client to greet, log in and make its request. Then it is reset. Default 10s.

=item LOOKUP_TIMEOUT

Time for a look-up. Default 10s.

=item CONNECT_TIMEOUT

Time to connect. A name's addresses are tried in turn, each for an equal share of the time left.
Default 20s. 0 leaves it to TCP.

=item IDLE_TIMEOUT

Resets both connections when no byte has moved for this long. Default 0, which is never.

=item CACHE_TIME

How long the addresses of a name are kept. Default 30s.

=item LOOKUP_THREADS

How many look-ups run at once, from 1 to 256. Default 16.

=item NODELAY

Boolean. Send small writes at once, without Nagle's rule. Default true.

=back

=h guarded read-only

The group's own addresses, one on each line.

=h rules read-only

The rules, one on each line.

=h sessions, connected read-only

Clients accepted, and requests that succeeded.

=h bad_requests read-only

Clients that broke the protocol, or asked for an impossible name.

=h handshake_timeouts, idle_timeouts read-only

Clients reset by these timeouts.

=h no_method, login_failures read-only

Greetings without the right method, and wrong users or passwords.

=h unsupported read-only

Requests with a command or an address type that it lacks.

=h denied read-only

Requests that the rules denied, or for a guarded address.

=h unresolved read-only

Requests whose name gave no address.

=h connect_failures read-only

Requests whose destination could not be reached.

=h lookups, cache_hits read-only

Look-ups begun, and requests that needed none.

=h lookup_timeouts, lookups_refused, cache_evictions read-only

Look-ups and answers that met a limit.

=h lookups_dropped read-only

Look-ups for which this node had no free thread in time.

=h open_lookups, cached_names read-only

Look-ups under way, and names in the cache.

=h unguarded_addresses read-only

Addresses of this node's host beyond those that it can report to the group.

=h metrics read-only

The counters, for Prometheus.

=e

  ha :: HATCP(DEV eth0, VIP 10.77.0.100/24, GATEWAY 10.77.0.254, SYNC 10.78.0.1:7400,
              PEER 10.78.0.2:7400, KEYFILE /etc/pawl/key);
  SOCKSProxy(ha, PORT 1080, USERS /etc/pawl/users, RULES "deny to 10.0.0.0/8; allow port 443");
  PawlFromDevice(eth0, CLAIM ha) -> ha -> PawlToDevice(eth0);

=a HATCP, TCPProxy
*/
class SOCKSProxy final : public Element, public MetricSource {
  public:
    const char* class_name() const override { return "SOCKSProxy"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage stage) override;

    void selected(int fd, int mask) override;
    void run_timer(Timer* timer) override;
    void report(pawl::Exposition& out) override;

  private:
    int load_users(const String& path, ErrorHandler* errh);
    int set_rules(const String& text, ErrorHandler* errh);
    int check_limits(ErrorHandler* errh) const;

    void look_up(unsigned lane, const std::string& name);
    void tell_host_addresses(std::vector<pawl::IpAddress> addresses);

    void each_server(const std::function<void(const pawl::socks::Server&)>& visit) const;
    pawl::Metrics counters() const;
    pawl::Metrics gauges() const;
    static String read_guarded(Element* element, void*);
    static String read_rules(Element* element, void*);

    HATCP* stack_ = nullptr;
    uint16_t port_ = 0;
    pawl::socks::Server::Settings settings_;
    uint32_t lookup_threads_ = 16;

    std::unique_ptr<pawl::WorkerPool> resolvers_;
    pawl::HandlerCounter lookups_dropped_;
    // Apart, so that a dead name server does not hold it up.
    std::unique_ptr<pawl::WorkerPool> address_watcher_;
    Timer address_timer_{this};
    std::atomic<uint64_t> unguarded_addresses_ = 0;
};

CLICK_ENDDECLS
