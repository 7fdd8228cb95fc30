#pragma once

#include <click/config.h>

#include <click/element.hh>

#include "elements/common/metric_source.hh"
#include "lib/l7/report.hh"

CLICK_DECLS

class HATCP;

/*
=c

L7Balancer(STACK, PORT, BACKENDS [, I<keywords> ROUTES, METHOD, CHECK, ...])

=s pawl

spreads HTTP requests and TLS connections over backends

=d

Listens on PORT of the HATCP element STACK. It routes each HTTP/1.x request by its host and path,
and each TLS connection by its server name. TLS is passed through and not terminated.

BACKENDS are addresses and ports, separated by commas or spaces. They take what no route matches,
and may be empty. Put the list in quotes. Every backend must be another machine.

A timeout of 0 is a year, which is also the longest.

=over 8

=item ROUTES

Routes separated by spaces, each C<[HOST][/PATH]=ADDRESS:PORT,...>, all in quotes. HOST is a name,
C<*.NAME> or C<*>, and PATH is a prefix of whole segments. The most exact host wins, and then the
longest path. At most 255 routes besides C<*>, and 256 backends.

=item MODE

C<http>, C<tls>, or C<auto> (the default) to tell them apart by each client's first byte.

=item METHOD

C<round-robin> (the default), C<least-connections>, or consistent hashing by C<hash-client>,
C<hash-host> or C<hash-path>.

=item RETRIES

How many other backends to try when a connect fails. Default 3.

=item FORWARDED_FOR

C<append> (the default) adds the client's address to X-Forwarded-For, C<replace> first drops what
the client sent, and C<off> leaves the field alone.

=item PROXY_PROTOCOL

C<v1> or C<v2> starts each backend connection with a PROXY header, which is how a TLS backend learns
the client's address. Default C<none>.

=item MAX_HEAD

The most bytes in a request head, a response head or a ClientHello. Default 32768.

=item MAX_CLIENTS

Past this many clients in one shard, new ones are reset. Default 65536.

=item CONNECT_TIMEOUT

For each attempt to connect to a backend. Default 3s.

=item HEAD_TIMEOUT

For a whole request head or ClientHello, however it trickles in. Default 10s.

=item IDLE_TIMEOUT

Between a client's requests. Empty lines do not restart it. Default 60s.

=item STALL_TIMEOUT

For a request or a response that makes no progress. Raise it for long polls. Default 60s.

=item TUNNEL_TIMEOUT

Likewise for TLS and upgraded connections, both of whose ends are then reset. Default 1h.

=item CHECK

The health check: C<tcp> (the default) connects, C<http> wants a status below 400, and C<none>.

=item CHECK_PATH, CHECK_HOST, CHECK_PORT

What a check asks for, and where. The defaults are C</>, and the backend's own address and port.
Checks to another port have no PROXY header.

=item CHECK_INTERVAL

The time between checks, and the longest that one may take. Default 2s.

=item RISE, FALL

How many checks in a row bring a backend back, and take it out. It starts as healthy. Defaults 2 and
3.

=back

=h add write-only

Takes backends, or one route with its backends. Adds them to that route, and ends their draining.
With no route, those that are new go to BACKENDS. Write it on the primary, like the next three; the
replicas follow.

=h drain write-only

Gives the backends named no new requests, in any route.

=h remove write-only

Takes backends out of the route named, or else out of all. What is under way on them finishes.

=h reset write-only

Goes back to BACKENDS and ROUTES.

=h backends read-only

A line for each backend: its address and port; C<active>, C<down>, C<draining> or C<removed>; its
requests and tunnels under way; and how often it was chosen.

=h routes read-only

A line for each route, in the order in which they are tried.

=h clients read-only

Clients connected now.

=h sessions, clients_refused read-only

Clients accepted, and reset at MAX_CLIENTS.

=h requests, upgrades, tls_connections read-only

Requests, upgrades and TLS connections that were well formed.

=h bad_requests, bad_responses read-only

Requests and responses that were not.

=h client_timeouts, backend_timeouts, tunnel_timeouts read-only

Timeouts, by who was waited for.

=h no_backend read-only

Requests and TLS connections with no backend to try.

=h connects, connect_failures, retries read-only

Attempts to reach backends.

=h reuses, spares_evicted read-only

Idle backend connections used again, and closed at the limit of eight.

=h checks, check_failures read-only

Health checks.

=h metrics read-only

Every counter, for Prometheus.

=e

  L7Balancer(ha, PORT 80, BACKENDS "10.77.0.20:80,10.77.0.21:80",
             ROUTES "/api=10.77.0.22:8000", CHECK http, CHECK_PATH /health);
  L7Balancer(ha, PORT 443, BACKENDS "10.77.0.20:443", ROUTES "*.example.org=10.77.0.23:443");

=a HATCP, TCPProxy, FTCBalancer
*/
class L7Balancer final : public Element, public MetricSource {
  public:
    const char* class_name() const override { return "L7Balancer"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void report(pawl::Exposition& out) override;

  private:
    int read_keywords(Vector<String>& conf, ErrorHandler* errh);
    pawl::l7::Report gather() const;
    pawl::Metrics numbers() const;
    int submit(const pawl::l7::Change& change, ErrorHandler* errh);
    static String read_backends(Element* element, void*);
    static String read_routes(Element* element, void*);
    static int write_handler(const String& text, Element* element, void* verb, ErrorHandler* errh);

    HATCP* stack_ = nullptr;
    uint16_t port_ = 0;
    pawl::l7::Settings settings_;
};

CLICK_ENDDECLS
