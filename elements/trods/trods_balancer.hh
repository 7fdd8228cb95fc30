#pragma once

#include <click/config.h>

#include "elements/common/ether_address_owner.hh"
#include "elements/trods/trods_element.hh"
#include "lib/trods/balancer.hh"

CLICK_DECLS

/*
=c

TRODSBalancer(I<keywords> VIP, LISTEN, SERVERS, KEYFILE [, PORT, HASH, TIMEOUT])

=s pawl

spreads clients over the live TRODS servers, and keeps no state

=d

Answers for the address VIP, and sends each frame for its PORT on to the server that the client's
address and port hash to. Servers reply straight to the client. It watches them by their heartbeats,
and tells them the pool. See docs/trods.md.

=over 8

=item VIP, PORT

The service's IPv4 address with its network's length, and its port. Default port 80.

=item LISTEN

This host's own address on that network, with a UDP port for the heartbeats.

=item SERVERS

The LISTEN of each of up to 64 servers, separated by spaces.

=item KEYFILE

A file with 64 hex digits, the same on every server.

=item HASH

With C<consistent>, a change of the pool moves only that server's clients. With C<modulo> it moves
nearly all. Default C<consistent>.

=item TIMEOUT

So much silence takes a server out of the pool. Default 25ms.

=back

=h role read-only

C<balancer>.

=h pool read-only

The live servers.

=h owner read-only

With a client's ADDRESS:PORT as its parameter, the server that gets it.

=h degraded read-only

Whether fewer than two servers are up.

=h status read-only

The pool and the counters, as JSON.

=h forwarded, unserved read-only

Frames given to a server, and those dropped because no server has been in the pool yet.

=h pool_changes read-only

Times that the pool has changed.

=h messages_rejected read-only

Datagrams that were not authentic.

=e

  ha :: TRODSBalancer(VIP 10.77.0.100/24, LISTEN 10.77.0.1:7500, KEYFILE /etc/pawl/key,
                      SERVERS 10.77.0.21:7500 10.77.0.22:7500);
  PawlFromDevice(eth0, CLAIM ha) -> ha -> PawlToDevice(eth0);

=a TRODS
*/
class TRODSBalancer final : public TRODSElement, public EtherAddressOwner {
  public:
    const char* class_name() const override { return "TRODSBalancer"; }
    void* cast(const char* type) override;

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void report(pawl::Exposition& out) override;
    std::array<uint8_t, 6> owned_ether_address() const override;

  private:
    void start() override;
    pawl::Time work(PacketList& frames, int fd) override;
    static int read_owner(int, String& text, Element* element, const Handler*, ErrorHandler* errh);

    pawl::trods::Pool pool_;
    std::optional<pawl::trods::Balancer> balancer_;
};

CLICK_ENDDECLS
