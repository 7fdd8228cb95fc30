#include <click/config.h>

#include "elements/ftc/nat/ftc_icmp_ping_rewriter.hh"

#include <click/args.hh>

#include "elements/common/pawl_args.hh"

CLICK_DECLS

int FTCICMPPingRewriter::configure(Vector<String>& conf, ErrorHandler* errh) {
    pawl::nat::Settings settings;
    uint32_t guarantee = 0;
    if (Args(this, errh)
            .bind(conf)
            .read("TIMEOUT", TimeoutArg(), settings.timeouts.datagram)
            .read("GUARANTEE", SecondsArg(), guarantee)
            .consume() < 0) {
        return -1;
    }
    settings.timeouts.stream = settings.timeouts.datagram;
    settings.timeouts.raise_to(0, guarantee);
    return configure_rewriter(conf, settings, errh);
}

void FTCICMPPingRewriter::add_handlers() {
    FTCRewriter::add_handlers();
    add_table_handler("table", pawl::IpView::icmp);
}

CLICK_ENDDECLS
EXPORT_ELEMENT(FTCICMPPingRewriter)
