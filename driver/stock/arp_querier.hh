#pragma once

#include <click/sync.hh>
#include <click/timer.hh>

#include "driver/stock/support/arp_table.hh"
#include "driver/stock/support/packet_element.hh"

namespace pawl::stock {

/*
=c
ARPQuerier(IP, ETH [, KEYWORDS])
ARPQuerier(NAME [, KEYWORDS])
=s arp
frames IP packets for their next hop, which it finds by ARP
=d
Input 0 takes IP packets, whose destination annotation is the next hop, and input 1 takes ARP
replies. A packet for an unknown neighbour waits while a query goes out, by output 1 if there is
one. Broadcasts and multicasts need no query.

=item CAPACITY, ENTRY_PACKET_CAPACITY
The most packets that wait, in all (default 2048) and for one neighbour.

=item CAPACITY_SLIM_FACTOR
Reaching CAPACITY drops the oldest 1/N of them (default 2).

=item ENTRY_CAPACITY
The most neighbours; the oldest makes way. For every capacity, 0 means 1,048,576.

=item TIMEOUT, POLL_TIMEOUT
A neighbour is forgotten after TIMEOUT (default 5 minutes), and if in use is asked again after
POLL_TIMEOUT (default 1 minute), by broadcast if BROADCAST_POLL.

=item BROADCAST
The subnet's broadcast address. The default comes from the prefix of IP.

=h table read-only
So are C<count> (neighbours), C<length> (waiting packets), C<queries>, C<responses>, C<drops> and
C<stats>.
=h ipaddr read/write
=h broadcast read/write
=h insert write-only
Takes "IP ETH".
=h delete write-only
=h clear write-only
*/
class ARPQuerier : public PacketElement<ARPQuerier> {
  public:
    const char* class_name() const override { return "ARPQuerier"; }
    const char* port_count() const override { return "2/1-2"; }
    const char* processing() const override { return PUSH; }
    const char* flow_code() const override { return "xy/x"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;

    void push(int port, Packet* packet) override;
    void push_batch(int port, PacketBatch* batch) override;
    void run_timer(Timer* timer) override;
    Routed route(Packet* packet);

  private:
    std::optional<EtherAddress> group_address(IPAddress next_hop) const;
    Packet* make_query(const Packet* cause, const EtherAddress& destination) const;
    Routed hold(Packet* packet, Timestamp now);
    void take_reply(Packet* packet);
    int write_entry(const String& text, bool with_ether, ErrorHandler* errh);

    IPAddress ip_;
    IPAddress broadcast_;
    EtherAddress ether_;
    bool broadcast_poll_ = false;
    SimpleSpinlock lock_;
    ArpTable table_;
    Timer expiry_timer_{this};
    Tally queries_;
    Tally responses_;
    Tally drops_;
};

}  // namespace pawl::stock
