#pragma once

#include <click/config.h>

#include "elements/ftc/nat/ftc_rewriter.hh"

CLICK_DECLS

/*
=c
FTCICMPPingRewriter(INPUTSPEC1, ..., INPUTSPECn [, I<keywords>])
=s ftc
rewrites ICMP echo requests and replies, with replicated sessions
=d
As ICMPPingRewriter. Only a request begins a session, and a pattern's source ports are its
identifiers. Input specifications, MAPPING_CAPACITY, REAP_INTERVAL, DST_ANNO, OTHERS, OUTSIDE and
the handlers are those of FTCIPRewriter.

=item TIMEOUT
A session's idle time. Default is 5 minutes.
=item GUARANTEE
Raises a shorter TIMEOUT.

=h table read-only
=a FTCIPRewriter, FTCICMPRewriter
*/
class FTCICMPPingRewriter : public FTCRewriter {
  public:
    const char* class_name() const override { return "FTCICMPPingRewriter"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;

  private:
    bool translates(uint8_t protocol) const override { return protocol == pawl::IpView::icmp; }
};

CLICK_ENDDECLS
