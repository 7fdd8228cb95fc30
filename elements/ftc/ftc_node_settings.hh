#pragma once

#include <click/config.h>

#include <click/element.hh>

#include "lib/ftc/node.hh"

CLICK_DECLS

// FTCNode's keywords.
class FTCNodeSettings {
  public:
    // `named` is the length that the pipeline's regions imply.
    int parse(Vector<String>& conf, unsigned named, const Element* element, ErrorHandler* errh);
    // Needs the device and the key. Throws std::runtime_error, with a message meant for the user.
    void complete_from_host();
    // Zero if there is no such device, which complete_from_host() reports.
    pawl::MacAddress ether() const;

    pawl::ftc::NodeConfig node;

  private:
    String device_;
    String key_file_;
    std::optional<pawl::MacAddress> ether_;
};

CLICK_ENDDECLS
