#pragma once

#include <click/config.h>

#include <click/element.hh>

#include "lib/hatcp/group.hh"

CLICK_DECLS

// HATCP's keywords, which its header describes.
struct HATCPSettings {
    // Needs nothing from the machine, so that --check can run anywhere.
    int parse(Vector<String>& conf, const Element* element, ErrorHandler* errh);
    // Adds what the device and the key file supply. Throws std::runtime_error.
    void complete_from_host();

    pawl::hatcp::NodeConfig node;
    pawl::hatcp::ShardConfig shard;
    pawl::Endpoint sync;
    pawl::Endpoint peer;

  private:
    int check_addresses(ErrorHandler* errh) const;
    int check_limits(ErrorHandler* errh) const;

    String device_;
    String key_file_;
    uint32_t mtu_ = 0;
};

CLICK_ENDDECLS
