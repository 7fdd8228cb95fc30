#pragma once

#include <click/config.h>

#include <click/element.hh>

CLICK_DECLS

/*
=c

TCPBulk(STACK, PORT)

=s pawl

discards or generates a stream, for measurements

=d

Listens on PORT of the HATCP element STACK. A client's first byte chooses what it gets: after C<i>
all that it sends is discarded, and after C<o> it is sent the letter x as fast as it reads. Any
other first byte resets it. The connection closes once the client has sent a FIN. C<pawl-bulk> is
such a client.

A proxy sends all that it receives. This shows what each direction costs alone. Anyone who can reach
the port can fill the link, so keep it out of a pipeline that serves the public.

=a HATCP, TCPProxy
*/
class TCPBulk final : public Element {
  public:
    const char* class_name() const override { return "TCPBulk"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
};

CLICK_ENDDECLS
