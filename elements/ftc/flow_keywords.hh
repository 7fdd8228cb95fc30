#pragma once

#include <click/config.h>

#include <click/error.hh>

#include "elements/common/pawl_args.hh"
#include "lib/middlebox/flow_life.hh"

CLICK_DECLS

// Takes the keywords of a table of TCP and UDP flows out of `conf`.
inline int read_flow_keywords(const Element* element, Vector<String>& conf, ErrorHandler* errh,
                              size_t& capacity, pawl::middlebox::FlowTimeouts& timeouts) {
    auto most = static_cast<uint32_t>(capacity);
    if (Args(element, errh)
            .bind(conf)
            .read("CAPACITY", most)
            .read("TCP_TIMEOUT", TimeoutArg(), timeouts.tcp.established)
            .read("TCP_OPENING_TIMEOUT", TimeoutArg(), timeouts.tcp.opening)
            .read("TCP_CLOSED_TIMEOUT", TimeoutArg(), timeouts.tcp.closed)
            .read("UDP_TIMEOUT", TimeoutArg(), timeouts.udp)
            .consume() < 0) {
        return -1;
    }
    capacity = most;
    return most > 0 ? 0 : errh->error("CAPACITY must be at least 1");
}

CLICK_ENDDECLS
