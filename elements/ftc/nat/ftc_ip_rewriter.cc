#include <click/config.h>

#include "elements/ftc/nat/ftc_ip_rewriter.hh"

#include <click/args.hh>

#include "elements/common/pawl_args.hh"

CLICK_DECLS

int FTCIPRewriter::configure(Vector<String>& conf, ErrorHandler* errh) {
    pawl::nat::Settings settings;
    pawl::nat::Timeouts& timeouts = settings.timeouts;
    uint32_t tcp_guarantee = 0;
    uint32_t udp_guarantee = 0;
    bool has_stream_timeout = false;
    if (Args(this, errh)
            .bind(conf)
            .read("TCP_TIMEOUT", TimeoutArg(), timeouts.tcp.established)
            .read("TCP_NODATA_TIMEOUT", TimeoutArg(), timeouts.tcp.opening)
            .read("TCP_DONE_TIMEOUT", TimeoutArg(), timeouts.tcp.closed)
            .read("TCP_GUARANTEE", SecondsArg(), tcp_guarantee)
            .read("UDP_TIMEOUT", TimeoutArg(), timeouts.datagram)
            .read("UDP_STREAMING_TIMEOUT", TimeoutArg(), timeouts.stream)
            .read_status(has_stream_timeout)
            .read("UDP_GUARANTEE", SecondsArg(), udp_guarantee)
            .consume() < 0) {
        return -1;
    }
    if (!has_stream_timeout) timeouts.stream = timeouts.datagram;
    timeouts.raise_to(tcp_guarantee, udp_guarantee);
    return configure_rewriter(conf, settings, errh);
}

void FTCIPRewriter::add_handlers() {
    FTCRewriter::add_handlers();
    add_table_handler("tcp_table", pawl::IpView::tcp);
    add_table_handler("udp_table", pawl::IpView::udp);
}

CLICK_ENDDECLS
EXPORT_ELEMENT(FTCIPRewriter)
