#pragma once

#include <click/config.h>

#include "elements/common/pawl_args.hh"
#include "lib/hatcp/proxy_protocol.hh"

// Parsers for the keywords that the proxies share.

CLICK_DECLS

struct ProxyProtocolArg {
    static bool parse(const String& text, pawl::hatcp::ProxyProtocol& result,
                      const ArgContext& args) {
        const auto protocol = pawl::hatcp::parse_proxy_protocol(view_of(cp_unquote(text)));
        if (!protocol) args.error("must be none, v1 or v2");
        result = protocol.value_or(result);
        return protocol.has_value();
    }
};

CLICK_ENDDECLS
