#pragma once

#include "driver/stock/support/packet_element.hh"

namespace pawl::stock {

/*
=c
ARPResponder(ADDRESS[/PREFIX]... ETH, ...)
=s arp
answers ARP queries
=d
Answers a query for an address under one of the prefixes with the ETH of the most specific. Every
other frame leaves by output 1, or is dropped.
=h table read-only
=h lookup read-only with parameter
=h add write-only
Takes one more argument.
=h remove write-only
Takes an ADDRESS[/PREFIX].
*/
class ARPResponder : public PacketElement<ARPResponder> {
  public:
    const char* class_name() const override { return "ARPResponder"; }
    const char* port_count() const override { return PORTS_1_1X2; }
    const char* processing() const override { return PROCESSING_A_AH; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    Routed route(Packet* packet) const;

  private:
    struct Entry {
        bool parse_prefix(const String& text, const ArgContext& context);
        bool same_prefix(const Entry& other) const {
            return network == other.network && mask == other.mask;
        }

        IPAddress network;
        IPAddress mask;
        EtherAddress ether;
    };

    int add(const String& text, ErrorHandler* errh);
    int remove(const String& text, ErrorHandler* errh);
    void insert(const Entry& entry);
    const Entry* find(IPAddress address) const;

    std::vector<Entry> entries_;  // Each comes before any that contains it.
};

}  // namespace pawl::stock
