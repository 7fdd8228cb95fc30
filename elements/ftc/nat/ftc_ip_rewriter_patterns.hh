#pragma once

#include <click/config.h>

#include <click/element.hh>
#include <map>
#include <string>

#include "lib/nat/settings.hh"

CLICK_DECLS

/*
=c
FTCIPRewriterPatterns(NAME SADDR SPORT DADDR DPORT, ...)
=s ftc
names patterns for the replicated rewriters
=d
As IPRewriterPatterns. A name is known in the compound element that holds this element, and in those
within it. All users of a sequential pattern take turns in one sequence.
=a FTCIPRewriter, FTCICMPPingRewriter
*/
class FTCIPRewriterPatterns : public Element {
  public:
    const char* class_name() const override { return "FTCIPRewriterPatterns"; }
    int configure_phase() const override { return CONFIGURE_PHASE_INFO + 1; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;

    // The innermost pattern of that name that `user` can see, or null.
    static const pawl::nat::Pattern* find(const String& name, const Element* user);

  private:
    static const pawl::nat::Pattern* find_in(const String& scope, const String& name,
                                             const Element* user);

    std::map<std::string, pawl::nat::Pattern> patterns_;
};

CLICK_ENDDECLS
