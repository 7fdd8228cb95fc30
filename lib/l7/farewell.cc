#include "lib/l7/farewell.hh"

namespace pawl::l7 {

void Farewell::run(Turn& turn) {
    Sockets& sockets = turn.sockets;
    const Socket client = turn.client;
    sockets.discard(client);
    if (flush(sockets, client, unsent_) && !resets_) sockets.shutdown(client);

    const uint64_t backlog = unsent_.size() + sockets.unacknowledged(client);
    patience_.watch(backlog, sockets.now(), backlog == 0 ? linger : turn.settings.stall_timeout);
    const bool is_late = sockets.now() >= patience_.deadline();
    if (sockets.has_failed(client) || (backlog == 0 && resets_)) {
        sockets.abort(client);
    } else if (backlog == 0 && (is_late || sockets.at_end(client))) {
        sockets.close(client);
    } else if (is_late) {
        ++turn.counters.client_timeouts;
        sockets.abort(client);
    } else {
        sockets.wake_at(patience_.deadline());
    }
}

}  // namespace pawl::l7
