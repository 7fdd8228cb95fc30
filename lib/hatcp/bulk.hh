#pragma once

#include "lib/hatcp/function.hh"

namespace pawl::hatcp {

// Only receives or only sends, so that each direction can be measured alone. A client's first byte
// chooses: `i` to have its bytes discarded, or `o` to be sent bytes. Its FIN ends both.
Service bulk_service(uint16_t port);

}  // namespace pawl::hatcp
