#pragma once

#include "driver/stock/support/packet_element.hh"
#include "lib/filter/program.hh"

namespace pawl::stock {

// The base of elements that send each packet where the first matching rule says.
class RuleSwitch : public PacketElement<RuleSwitch> {
  public:
    const char* port_count() const override { return "1/-"; }
    const char* processing() const override { return PUSH; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    Routed route(Packet* packet) const { return {packet, program_.match(layers_of(packet))}; }

  protected:
    // Throws filter::SyntaxError.
    virtual filter::Rule parse_rule(const String& text, int position) const = 0;
    virtual filter::Layers layers_of(const Packet* packet) const;
    virtual bool one_rule_per_output() const { return true; }

    const Vector<String>& rule_texts() const { return rule_texts_; }

  private:
    Vector<String> rule_texts_;
    filter::Program program_;
};

/*
=c
Classifier(PATTERN...)
=s classification
sorts packets by the bytes that they hold
=d
Sends each packet to the output of the first pattern that it matches, or drops it. A pattern is
C<->, for any packet, or clauses that must all hold: C<OFFSET/HEX> or C<OFFSET/HEX%MASK>. C<?>
stands for any hex digit, and C<!> negates a clause.
=e
  FromDevice(eth0) -> Classifier(12/0806 20/0001, 12/0800, -) => Discard, Discard, Discard;
*/
class Classifier : public RuleSwitch {
  public:
    const char* class_name() const override { return "Classifier"; }

  private:
    filter::Rule parse_rule(const String& text, int position) const override;
    filter::Layers layers_of(const Packet* packet) const override;
};

/*
=c
IPClassifier(PATTERN...)
=s ip
sorts IP packets with patterns like tcpdump's
=d
Sends each packet to the output of the first pattern that it matches, or drops it. Packets need
their IP header annotation. docs/stock-elements.md describes the patterns.
=e
  Idle -> IPClassifier(dst tcp port www or 443, src net 10.0.0.0/8 && icmp) => Discard, Discard;
=h pattern0 read/write
There is one of these for each output.
*/
class IPClassifier : public RuleSwitch {
  public:
    const char* class_name() const override { return "IPClassifier"; }
    void add_handlers() override;

  private:
    filter::Rule parse_rule(const String& text, int position) const override;
};

/*
=c
IPFilter(ACTION PATTERN, ...)
=s ip
filters IP packets with patterns like tcpdump's
=d
The first rule whose IPClassifier pattern matches decides. ACTION is an output number, C<allow> for
output 0, or C<deny> or C<drop>. A packet that matches no rule is dropped.
=e
  Idle -> IPFilter(deny src net 10.0.0.0/8, allow tcp && dst port ssh, 1 icmp) => Discard, Discard;
*/
class IPFilter : public RuleSwitch {
  public:
    const char* class_name() const override { return "IPFilter"; }

  private:
    filter::Rule parse_rule(const String& text, int position) const override;
    bool one_rule_per_output() const override { return false; }
};

}  // namespace pawl::stock
