#include <click/config.h>

#include "elements/hatcp/tcp_bulk.hh"

#include <click/args.hh>
#include <click/error.hh>

#include "elements/hatcp/hatcp.hh"
#include "lib/hatcp/bulk.hh"

CLICK_DECLS

int TCPBulk::configure(Vector<String>& conf, ErrorHandler* errh) {
    HATCP* stack = nullptr;
    uint16_t port = 0;
    if (Args(conf, this, errh)
            .read_mp("STACK", ElementCastArg("HATCP"), stack)
            .read_mp("PORT", port)
            .complete() < 0) {
        return -1;
    }
    if (port == 0) return errh->error("PORT must be from 1 to 65535");
    if (!stack->configured()) return 0;  // It has reported the cause, and stops the router.
    return stack->add_service(pawl::hatcp::bulk_service(port), errh);
}

CLICK_ENDDECLS
EXPORT_ELEMENT(TCPBulk)
ELEMENT_MT_SAFE(TCPBulk)
