#pragma once

#include "driver/stock/support/stock_element.hh"

namespace pawl::stock {

/*
=c
AddressInfo(NAME ADDRESS..., ...)
=s information
gives names to addresses
=d
A name may stand for an IPv4 address, an IPv4 prefix and an Ethernet address at once: each argument
that uses it takes the kind that it needs. A prefix with host bits also gives the address. Names
declared in a compound element are local to it.
=e
  AddressInfo(lan 10.0.0.1/24 02:00:00:00:00:01);
  FromDevice(eth0) -> ARPResponder(lan) -> Queue -> ToDevice(eth0);
*/
class AddressInfo : public StockElement {
  public:
    const char* class_name() const override { return "AddressInfo"; }
    int configure_phase() const override { return CONFIGURE_PHASE_FIRST; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;

  private:
    bool define(const String& alias, const String& text, unsigned& defined);
};

}  // namespace pawl::stock
